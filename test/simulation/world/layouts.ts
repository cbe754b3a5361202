import type { GateName, InputRules } from '../../../src/domain/inputs.ts';

/** A lane's patterns, and what they are meant to say. The checker goes by `gets` alone. */
interface Layout extends InputRules {
  gets(gate: GateName, path: string): boolean;
}

const OWN = { a: /[147]$|erratic$/, b: /[248]$/, c: /[39]$/ };
const UNGATED = /^work\/|^changelog$/;

export const LAYOUTS = {
  plain: { gates: [{ name: undefined, inputs: [] }], ungated: [], gets: () => true },
  ungated: {
    gates: [{ name: undefined, inputs: [] }],
    ungated: ['work/*[13579]', 'changelog'],
    gets: (_gate, path) => !/^work\/\d*[13579]$|^changelog$/.test(path),
  },
  // A path's last digit gives it to one gate or two. The rest of `work/` is ungated, and all else is every gate's.
  named: {
    gates: [
      { name: 'a', inputs: ['*[147]', 'erratic'] },
      { name: 'b', inputs: ['*[248]'] },
      { name: 'c', inputs: ['*[39]'] },
    ],
    ungated: ['work/', 'changelog'],
    gets: (gate, path) =>
      OWN[gate!].test(path) || ![...Object.values(OWN), UNGATED].some((own) => own.test(path)),
  },
} satisfies Record<string, Layout>;
