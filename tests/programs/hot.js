/* node hot.js SECONDS: spends its time in crunch, under serve. */
/* eslint-env node */
'use strict';

function crunch(seed) {
  let state = seed;
  for (let i = 0; i < 500000; i++) state = (Math.imul(state, 1103515245) + 12345) | 0;
  return state;
}

function serve(end) {
  let state = 1;
  while (Date.now() < end) state = crunch(state);
  return state;
}

process.exitCode = serve(Date.now() + 1000 * process.argv[2]) === 0.5 ? 1 : 0;
