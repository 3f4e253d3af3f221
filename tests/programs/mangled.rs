// Runs in a Rust function whose full name, in the v0 scheme, holds a semicolon.

#[inline(never)]
fn churn<T: Copy>(value: T) {
    for _ in 0..600_000_000u32 {
        // SAFETY: it reads a live local. Debian's rustc is too old for std::hint::black_box.
        unsafe { std::ptr::read_volatile(&value) };
    }
}

fn main() {
    churn([0u8; 4]);
}
