import type { Report, Runner } from '../runner.ts';

/** A comma inside brackets is part of a parametrised id. */
function splitIds(list: string): string[] {
  const ids: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of list.matchAll(/[[\](),]/g)) {
    if (mark === '[' || mark === '(') depth += 1;
    else if (mark !== ',') depth = Math.max(0, depth - 1);
    else if (depth === 0) {
      ids.push(list.slice(start, index));
      start = index + 1;
    }
  }
  return [...ids, list.slice(start)];
}

/** `GATE_RESULT … failed=a,b`, for a gate that names its own failures. */
export function gateResult(report: Report): Runner {
  return {
    cue: /GATE_RESULT/,
    read(line) {
      if (!/^\s*GATE_RESULT\b/.test(line)) return;
      const rest = /\sfailed=(.*)/.exec(line)?.[1];
      if (rest === undefined) return;
      // The list ends at the next `key=`, unless that is inside an id's brackets.
      const list = /^"([^"]*)"/.exec(rest)?.[1] ?? rest.replace(/ [\w-]+=(?![^[(]{0,200}[\])]).*/, '');
      if (/^(0|none|-)$/.test(list.trim())) return;
      for (const id of splitIds(list)) report.failed(id);
      report.keep();
    },
  };
}
