/*
 * node compare-with-cpuprofile.js PROFILE.cpuprofile FOLDED
 *
 * Compares the ten functions that have the most samples of their own in a profile from
 * `node --cpu-prof` with their shares in opsample's folded managed frames. Prints both shares of
 * each, and last how many of the ten are among opsample's ten, and the largest difference in points.
 */
/* eslint-env node */
'use strict';

const fs = require('fs');
const path = require('path');

// V8 has stopped sampling by then, and for a large profile it takes seconds.
const WRITES_PROFILE = /;JS:.?exit node:internal\/process\/per_thread/;

function shares(counts) {
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  const sorted = [...counts].sort((a, b) => b[1] - a[1]);
  return new Map(sorted.map(([name, count]) => [name, (100 * count) / total]));
}

function add(counts, name, script, line, count) {
  const key = `${name} ${path.basename(script)}:${line}`;
  counts.set(key, (counts.get(key) || 0) + count);
}

// The time of builtins and C++ goes to the innermost function of a script, as in our managed frames.
function readTheirs(file) {
  const profile = JSON.parse(fs.readFileSync(file, 'utf8'));
  const nodes = new Map(profile.nodes.map((node) => [node.id, node]));
  const counts = new Map();

  for (const node of profile.nodes) for (const child of node.children || []) nodes.get(child).parent = node;
  for (const id of profile.samples) {
    let node = nodes.get(id);
    while (node && !node.callFrame.url) node = node.parent;
    if (node) add(counts, node.callFrame.functionName, node.callFrame.url, node.callFrame.lineNumber + 1, 1);
  }
  return shares(counts);
}

function readOurs(file) {
  const counts = new Map();

  for (const line of fs.readFileSync(file, 'utf8').split('\n')) {
    if (WRITES_PROFILE.test(line)) continue;
    const leaf = /;JS:[~^+*]?([^;]*) ([^; ]*):(\d+):\d+_\[[a-z]\] (\d+)$/.exec(line);
    if (leaf) add(counts, leaf[1], leaf[2], leaf[3], Number(leaf[4]));
  }
  return shares(counts);
}

const theirs = readTheirs(process.argv[2]);
const ours = readOurs(process.argv[3]);
const ourTen = [...ours.keys()].slice(0, 10);
let common = 0;
let largest = 0;

for (const [name, share] of [...theirs].slice(0, 10)) {
  const ourShare = ours.get(name) || 0;
  console.log(`${share.toFixed(1).padStart(5)} ${ourShare.toFixed(1).padStart(5)}  ${name}`);
  common += ourTen.includes(name);
  largest = Math.max(largest, Math.abs(share - ourShare));
}
console.log(common, largest.toFixed(1));
