import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSecrets } from '../../src/domain/redaction.ts';
import { createOutputReader } from '../../src/gate/output/reader.ts';
import { projectRoot } from './basics.ts';

export const capturesDir = join(projectRoot, 'fixtures/gate-output');
export const capture = (file: string) => readFileSync(join(capturesDir, file));

const groups: { files: string[]; ids: string[] }[] = JSON.parse(capture('expected.json').toString());
export const captures = groups.flatMap(({ files, ids }) =>
  files.map((file) => ({ file, ids: ids.toSorted() })),
);

/** Feeds output to a reader in chunks of these sizes, over and over. */
export function readOutput(output: string | Buffer, sizes = [65_536], secrets = createSecrets()) {
  const bytes = Buffer.from(output);
  const reader = createOutputReader(secrets);
  let log = '';
  for (let at = 0, turn = 0; at < bytes.length; turn += 1) {
    const size = sizes[turn % sizes.length] ?? 1;
    log += reader.push(bytes.subarray(at, at + size));
    at += size;
  }
  log += reader.end();
  const [excerpt, failureExcerpt] = [reader.excerpt(), reader.failureExcerpt()];
  return { log, ...reader.tests(), excerpt, failureExcerpt, lastLine: reader.lastLine() };
}

export function knowing(...values: string[]) {
  const secrets = createSecrets();
  for (const value of values) secrets.learn(value);
  return secrets;
}
