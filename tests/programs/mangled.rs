// Runs in a Rust function whose full name, in the v0 scheme, holds a semicolon.
use std::hint::black_box;

#[inline(never)]
fn churn<T>(value: T) {
    for _ in 0..300_000_000u32 {
        black_box(&value);
    }
}

fn main() {
    churn([0u8; 4]);
}
