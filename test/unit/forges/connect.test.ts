import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../../src/daemon/connect.ts';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import { UsageError } from '../../../src/domain/errors.ts';
import { createSecrets } from '../../../src/domain/redaction.ts';
import { apiUrlOf } from '../../../src/forges/github/client.ts';
import { forgeAddress, ownerAndName } from '../../../src/forges/shared/address.ts';
import { recordingLogger, scratchDir } from '../../support/basics.ts';

const TOKEN = 'plain-words-42';

async function open(given: object, env = {}) {
  const access = {
    repo: 'https://forge.invalid/acme/app',
    forge: 'gitea',
    apiUrl: null,
    tokenFile: null,
    githubApp: null,
    ...given,
  };
  const secrets = createSecrets();
  return {
    secrets,
    ...(await connect({ access, env, secrets, clock: systemClock, logger: recordingLogger() })),
  };
}

function fileWith(content: string | Buffer) {
  const file = join(scratchDir(), 'token');
  writeFileSync(file, content);
  return file;
}

test.for(
  Object.entries({
    'a final newline': `${TOKEN}\n`,
    'CRLF and blank lines': `\r\n ${TOKEN}\r\n\r\n`,
    'a byte order mark': `\ufeff${TOKEN}`,
    'UTF-16LE': Buffer.from(`\ufeff${TOKEN}\r\n`, 'utf16le'),
    'UTF-16BE': Buffer.from(`\ufeff${TOKEN}\n`, 'utf16le').swap16(),
  }),
)('reads a token file with %s, and hides it from the start', async ([, content]) => {
  const { login, secrets } = await open({ tokenFile: fileWith(content) }, { GITEA_TOKEN: 'unused-words' });
  expect(secrets.redact(`${TOKEN} unused-words`)).not.toContain('words');
  expect(await login.tokens.current()).toBe(TOKEN);
});

test('a bad token file is a fault that does not repeat it, and clears when it is mended', async () => {
  const tokenFile = fileWith(`${TOKEN}\nsecond line`);
  const { login } = await open({ tokenFile });
  await expect(login.tokens.current()).rejects.toMatchObject({
    kind: 'auth',
    message: expect.not.stringContaining(TOKEN),
  });
  writeFileSync(tokenFile, '');
  await expect(login.tokens.current()).rejects.toThrow(/empty/);
  writeFileSync(tokenFile, TOKEN, 'utf16le');
  await expect(login.tokens.current()).rejects.toThrow(/byte-order mark/);
  writeFileSync(tokenFile, TOKEN);
  expect(await login.tokens.current()).toBe(TOKEN);
  await expect((await open({ tokenFile: scratchDir() })).login.tokens.current()).rejects.toThrow(
    /regular file/,
  );
});

test("prefers the lane's variable, and never takes another forge's", async () => {
  const token = async (env) => (await open({}, env)).login.tokens.current();
  expect(await token({ MERGE_LANE_TOKEN: 'ours', GITEA_TOKEN: 'usual' })).toBe('ours');
  expect(await token({ MERGE_LANE_TOKEN: '', GITEA_TOKEN: 'usual\n' })).toBe('usual');
  await expect(token({ GITHUB_TOKEN: TOKEN })).rejects.toMatchObject({
    remedy: expect.stringContaining('GITEA_TOKEN'),
  });
  await expect(token({ GITEA_TOKEN: 'two\nlines' })).rejects.toThrow(UsageError);
});

test('plain git needs no token, and logs in as the user in its address', async () => {
  expect(await open({ forge: 'git', repo: '/srv/app.git' }, { GITHUB_TOKEN: TOKEN })).toMatchObject({
    login: null,
    hosted: null,
  });
  const { login } = await open(
    { forge: 'git', repo: 'https://ci%40acme@git.invalid/app' },
    { MERGE_LANE_TOKEN: TOKEN },
  );
  expect(login.user).toBe('ci@acme');
});

test.for([{ repo: '/srv/app.git' }, { repo: 'https://forge.invalid/app' }, { apiUrl: 'forge.invalid/api' }])(
  'refuses %j on a forge',
  (access) => expect(open(access, { GITEA_TOKEN: TOKEN })).rejects.toThrow(UsageError),
);

test.for([
  ['https://forge.invalid/acme/app', 'https://forge.invalid'],
  ['https://me@Forge.invalid:3000/git/acme/app.git/', 'https://forge.invalid:3000/git'],
  ['ssh://git@forge.invalid:2222/acme/app.git', 'https://forge.invalid'],
  ['git@forge.invalid:acme/app.git', 'https://forge.invalid'],
  ['forge.invalid:/acme/app', 'https://forge.invalid'],
  ['git@[::1]:acme/app', 'https://[::1]'],
])('finds the parts of %s', ([repo, root]) => {
  expect(ownerAndName(forgeAddress(repo))).toEqual({ root, owner: 'acme', name: 'app' });
});

test.for([
  ['git@github.com:acme/app.git', null, 'https://api.github.com'],
  ['ssh://git@ssh.github.com:443/acme/app', null, 'https://api.github.com'],
  ['https://acme.ghe.com/acme/app', null, 'https://api.acme.ghe.com'],
  ['https://github.com.invalid/acme/app', null, 'https://github.com.invalid/api/v3'],
  ['git@alias:acme/app', 'https://ghe.invalid/api/v3/', 'https://ghe.invalid/api/v3'],
])("finds GitHub's API for %s", ([repo, apiUrl, expected]) => {
  expect(apiUrlOf({ repo, apiUrl })).toBe(expected);
});
