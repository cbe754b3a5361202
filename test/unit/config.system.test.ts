import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findSocket } from '../../src/cli/client/find-socket.ts';
import { loadConfig } from '../../src/config/load.ts';
import { UsageError } from '../../src/domain/errors.ts';
import { scratchDir } from '../support/basics.ts';

function setUp({ passphrase = '', written = (_key: string) => './key' } = {}) {
  const dir = scratchDir();
  const [key, config] = [join(dir, 'key'), join(dir, 'lane.yaml')];
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', passphrase, '-f', key]);
  const text = readFileSync(key, 'utf8');
  const value = JSON.stringify(written(text));
  writeFileSync(
    config,
    `lanes:\n  app:\n    repo: /a\n    gate: make\n    commit:\n      signing_key_file: ${value}\n`,
  );

  function complaint(env = { PATH: process.env.PATH }) {
    try {
      loadConfig(config, env);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      expect(error.message).toContain('lane.yaml:6: ');
      for (const line of text.trim().split('\n')) expect(error.explanation).not.toContain(line.slice(0, 20));
      return error.explanation;
    }
    throw new Error('the key was accepted');
  }
  return { dir, key, config, text, complaint };
}

test('a key may be a systemd credential, which a client does without', async () => {
  const { dir, key, config } = setUp({ written: () => '$CREDENTIALS_DIRECTORY/key' });
  chmodSync(key, 0o400);
  const env = { PATH: process.env.PATH, CREDENTIALS_DIRECTORY: dir };
  expect(loadConfig(config, env).lanes[0]!.commit.signingKeyFile).toBe(key);
  expect(await findSocket({ config }, {}, dir)).toBe(join(dir, 'lane.sock'));
});

test.each([
  ['CRLF', (text: string) => text.replaceAll('\n', '\r\n')],
  ['byte-order mark', (text: string) => `\uFEFF${text}`],
  ['no final newline', (text: string) => text.trimEnd()],
  ['damaged', (text: string) => text.split('\n').toSpliced(2, 1).join('\n')],
  [
    'not an SSH private key',
    (text: string) => text.replaceAll('OPENSSH PRIVATE KEY', 'PGP PRIVATE KEY BLOCK'),
  ],
  ['not an SSH private key', () => ''],
])('a key that was saved wrongly is refused as: %s', (cause, spoil) => {
  const { key, text, complaint } = setUp();
  writeFileSync(key, spoil(text));
  expect(complaint()).toContain(cause);
});

test('a locked key is refused, with no prompt', () => {
  expect(setUp({ passphrase: 'open sesame' }).complaint()).toContain('locked with a passphrase');
});

test('a public key is called one, whatever its permissions', () => {
  expect(setUp({ written: () => './key.pub' }).complaint()).toContain('is a public key');
});

test('a key that others may read is refused', () => {
  const { key, complaint } = setUp();
  chmodSync(key, 0o644);
  expect(complaint()).toContain('chmod 600');
});

test('a key that was pasted in place of its path is not repeated', () => {
  expect(setUp({ written: (text) => text }).complaint()).toContain('looks like a key');
});

test('without ssh-keygen, the error says what to install', () => {
  const { dir, complaint } = setUp();
  expect(complaint({ PATH: dir })).toMatch(/ssh-keygen, which is not on PATH.*openssh-client/);
});
