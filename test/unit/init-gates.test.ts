import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { gatesFor } from '../../src/cli/init/workspace-gates.ts';
import { readWorkspace } from '../../src/cli/init/workspace.ts';
import { scratchDir } from '../support/basics.ts';

function offerFor(files: Record<string, string | object>) {
  const dir = scratchDir();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(
      join(dir, path),
      typeof content === 'string'
        ? content
        : `\uFEFF${JSON.stringify(content, null, '\t').replaceAll('\n', '\r\n')}`,
    );
  }
  const workspace = readWorkspace(dir);
  return workspace && gatesFor(workspace);
}

const scripts = { test: 'vitest' };

test("a pnpm workspace's gates follow its dependencies of every kind, through cycles and aliases", () => {
  const offered = offerFor({
    'package.json': { devDependencies: { config: 'workspace:*' } },
    'pnpm-lock.yaml': '',
    'pnpm-workspace.yaml': "packages:\n  - apps/*\n  - 'libs/**'\n  - '!libs/old'\n",
    'apps/my web/package.json': {
      name: '@a/web',
      scripts,
      dependencies: { kit: 'workspace:@a/ui@*', react: '19' },
    },
    'apps/site/package.json': { name: '@b/web', scripts, devDependencies: { any: 'link:../../libs/core' } },
    'libs/ui/package.json': { name: '@a/ui', peerDependencies: { core: '1' } },
    'libs/core/package.json': { name: 'core', optionalDependencies: { '@a/ui': '1' } },
    'libs/config/package.json': { name: 'config' },
    'libs/old/package.json': { name: 'old', scripts },
    'libs/core/node_modules/x/package.json': { name: 'x', scripts },
  });
  expect(offered).toEqual({
    gates: {
      web: {
        command: "pnpm install --frozen-lockfile && pnpm --dir './apps/my web' test",
        inputs: ['/apps/my web/', '/libs/ui/', '/libs/config/', '/libs/core/'],
      },
      'web-2': {
        command: 'pnpm install --frozen-lockfile && pnpm --dir ./apps/site test',
        inputs: ['/apps/site/', '/libs/core/', '/libs/config/', '/libs/ui/'],
      },
    },
  });
});

test('nothing is offered without two packages that have tests, and a broken manifest is named', () => {
  const root = { 'package.json': { workspaces: { packages: ['p/*'] } }, 'p/a/package.json': { scripts } };
  expect(offerFor({ 'package.json': { scripts } })).toBeNull();
  expect(offerFor(root)).toBeNull();
  expect(() => offerFor({ ...root, 'p/b/package.json': '{ "name": ' })).toThrow(
    'p/b/package.json cannot be read',
  );
});
