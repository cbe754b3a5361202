import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeTree } from '../../../src/system/remove-tree.ts';
import { scratchDir } from '../../support/basics.ts';

test('removes closed folders, names that are not UTF-8 and paths too long to name', async () => {
  const dir = scratchDir();
  const tree = join(dir, 'tree');
  const odd = Buffer.from(`${tree}/closed/caf\xe9`, 'latin1');
  mkdirSync(odd, { recursive: true });
  writeFileSync(Buffer.concat([odd, Buffer.from('/\xff', 'latin1')]), '');
  chmodSync(odd, 0o500);
  chmodSync(join(tree, 'closed'), 0);
  const nest = `for (let i = 0; i < 30; i++) { fs.mkdirSync('d'.repeat(200)); process.chdir('d'.repeat(200)); }`;
  execFileSync(process.execPath, ['-e', nest], { cwd: tree });

  await removeTree(tree);
  expect(readdirSync(dir)).toEqual([]);
});

test('removes a link, and leaves what it points to as it was', async () => {
  const [dir, outside] = [scratchDir(), scratchDir()];
  writeFileSync(join(outside, 'file'), '');
  chmodSync(outside, 0o500);
  mkdirSync(join(dir, 'tree'));
  for (const link of ['tree/link', 'link']) symlinkSync(outside, join(dir, link));

  await removeTree(join(dir, 'tree'));
  await removeTree(join(dir, 'link'));
  expect(readdirSync(dir)).toEqual([]);
  expect(readdirSync(outside)).toEqual(['file']);
  expect(statSync(outside).mode & 0o777).toBe(0o500);
  chmodSync(outside, 0o700);
});

test('what is already gone is no error', async () => {
  const dir = scratchDir();
  for (const name of 'abcdef') mkdirSync(join(dir, 'tree', name, name), { recursive: true });
  await Promise.all(['tree', 'tree', 'missing'].map((name) => removeTree(join(dir, name))));
  expect(readdirSync(dir)).toEqual([]);
});
