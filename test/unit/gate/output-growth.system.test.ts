import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readOutput } from '../../support/gate-output.ts';

const STARTS = [
  '',
  'FAILED a.py::t[',
  'a.py::t',
  '= FAILURES =\n',
  ' FAIL  ',
  'FAIL ',
  ' × ',
  '  1 failed\n    a',
  'not ok 1 - ',
  '✖ ',
  'FAIL',
  'test ',
  'GATE_RESULT failed=',
  'error: could not compile `',
  'web:test: FAIL',
  'FAIL\tjob\t',
  '  1 passing (1ms)\n  1 failing\n  1) ',
  '[ERROR] <<< ',
  '[WARNING] Flakes:\n',
  '1/1 Test #1: ',
  'The following tests FAILED:\n 1 - ',
  '  Failed ',
  'a > b FAILED',
  'error',
  '    FAIL [ 1s] ',
  'Failed examples:\nrspec ',
  'PASSWORD=',
  'Authorization: ',
  '.eyJ AZDO token ',
  '-----BEGIN PRIVATE KEY-----',
];
const CHARACTERS = ' \t\r\na1=_-─[]()"\\,#:/@'.split('');
const MARKS = ['] - ', ' > ', ' › ', ' [ ', '::', '.py', ' a=', '\x1b]', '\x1b[', '--- FAIL: ', ' (1ms)'];
const CREDENTIALS = ['://', 'eyJ', 'TOKEN=', 'secret="', 'Bearer '];
const KEY_EDGES = ['-----BEGIN PRIVATE KEY-----', '-----END PRIVATE KEY-----'];
const UNITS = [...CHARACTERS, ...MARKS, ...CREDENTIALS, ...KEY_EDGES];

/** CPU time, and the least of a few tries, so that a busy machine does not count. */
function cost(text: string) {
  const tries = [1, 2, 3].map(() => {
    const before = process.cpuUsage();
    readOutput(text);
    const { user, system } = process.cpuUsage(before);
    return user + system;
  });
  return Math.min(...tries);
}

const ordinary = 'not ok 1 - an ordinary failure\n';

function expectLinear(start: string, unit: string) {
  const line = (length: number) => `${start}${unit.repeat(length / unit.length)}!\n`;
  // The same amount of text, in one line and in sixteen: quadratic work would cost sixteen times as much.
  const long = cost(line(128_000));
  const short = cost(line(8000).repeat(16));
  const floor = long > 6 * short ? cost(ordinary.repeat(128_000 / ordinary.length)) : 0;
  expect(long, JSON.stringify([start, unit])).toBeLessThanOrEqual(6 * Math.max(short, floor));
}

test.each(STARTS)('work grows in step with a line that begins %j', (start) => {
  for (const unit of UNITS) expectLinear(start, unit);
});

test('work grows in step with mixed hostile lines', () => {
  const unit = fc.array(fc.constantFrom(...UNITS), { minLength: 2, maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(...STARTS), unit, (start, parts) => expectLinear(start, parts.join(''))),
    { seed: 1, numRuns: 150, endOnFailure: true },
  );
});
