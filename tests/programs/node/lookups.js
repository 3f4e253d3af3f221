/*
 * node lookups.js SECONDS: all the time goes to look() and to the built-in functions that it calls
 * to load properties. Its caller idle() does nothing else, so a profiler should give it none.
 */
/* eslint-env node */
'use strict';

// With so many shapes, V8 cannot inline the load of `price`.
const items = Array.from({ length: 50 }, (_, price) => ({ [`field${price}`]: 1, price }));

function look() {
  let sum = 0;
  for (let round = 0; round < 1000; round++) for (const item of items) sum += item.price;
  return sum;
}

function idle() {
  return look();
}

for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end; ) idle();
