import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { cliPath } from '../support/basics.ts';
import { capture, capturesDir } from '../support/gate-output.ts';

const parse = (args: string[], input: string | Buffer = '') =>
  execa(process.execPath, [cliPath, 'parse', ...args], { input, reject: false });

test('prints the ids of a file, one a line', async () => {
  const result = await parse([join(capturesDir, 'tape/default.log')]);
  const stdout = 'cart\ntotals\nwith tax # 2\nhas no name\nrejects\nnever ends';
  expect(result).toMatchObject({ exitCode: 0, stdout, stderr: '' });
});

test.each(['vitest/colour.log', 'vitest/default.xml'])(
  'reads %s as Windows saves it, from a pipe',
  async (file) => {
    const saved = Buffer.from(`\ufeff${capture(file).toString().replaceAll('\n', '\r\n')}`, 'utf16le');
    const ids = JSON.parse((await parse(['--json'], saved)).stdout);
    expect(ids).toHaveLength(5);
    expect(ids).toContain('cart.test.js > cart > label [ 1 ]');
  },
);

test('prints more ids than an event holds', async () => {
  const log = Array.from({ length: 300 }, (_, n) => `not ok ${n + 1} - case ${n}\n`).join('');
  expect((await parse([], log)).stdout.split('\n')).toHaveLength(300);
});

test('prints `gate` when no test is named, and says why', async () => {
  const result = await parse(['--json'], 'make: *** [all] Error 2\n');
  expect(result).toMatchObject({
    exitCode: 0,
    stdout: '["gate"]',
    stderr: expect.stringContaining('No failing'),
  });
});

test.each([
  [['no-such.log'], '', 'no-such.log cannot be read: there is no such file'],
  [[], '<testsuites><testsuite>', 'standard input is not well-formed XML'],
  [[], Buffer.from('not ok 1 - a', 'utf16le'), 'UTF-16 with a byte-order mark'],
  [[], gzipSync('not ok 1 - a'), 'must be unpacked first'],
])('refuses bad input with its cause (%#)', async (args, input, cause) => {
  const result = await parse(args, input);
  expect(result).toMatchObject({ exitCode: 64, stdout: '', stderr: expect.stringContaining(cause) });
});
