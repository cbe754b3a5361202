import type { Files } from './origin.ts';

/** Each package, and those that it uses. */
export const PACKAGES = {
  money: [],
  tax: ['money'],
  cart: ['money'],
  api: ['cart', 'tax'],
  mail: [],
  search: [],
} as Record<string, string[]>;

const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

function manifestOf(name: string) {
  const dependencies = Object.fromEntries(PACKAGES[name]!.map((other) => [`@shop/${other}`, '1.0.0']));
  return { name: `@shop/${name}`, version: '1.0.0', dependencies };
}

/** A package's code. Its test fails unless `works`, and so do the tests of the packages that use it. */
export function sourceOf(name: string, works = true, note = ''): Files {
  const used = PACKAGES[name]!;
  const imports = used.map((other) => `import ${other} from '@shop/${other}';\n`).join('');
  return {
    [`packages/${name}/index.js`]: `// ${note}\n${imports}export default ${[works, ...used].join(' && ')};\n`,
  };
}

/** An npm workspace that needs no network, tested by `node --test`. Each test takes `testMs`. */
export function workspaceFiles(testMs = 0): Files {
  const names = Object.keys(PACKAGES);
  const root = { name: 'shop', workspaces: ['packages/*'] };
  const locked = names.flatMap((name) => [
    [`node_modules/@shop/${name}`, { resolved: `packages/${name}`, link: true }],
    [`packages/${name}`, manifestOf(name)],
  ]);
  return Object.assign(
    {
      'package.json': json({ ...root, private: true, scripts: { test: 'npm test --workspaces' } }),
      'package-lock.json': json({
        name: 'shop',
        lockfileVersion: 3,
        packages: { '': root, ...Object.fromEntries(locked) },
      }),
      '.npmrc': 'audit=false\nfund=false\nupdate-notifier=false\noffline=true\n',
      'README.md': '# Shop\n',
      'docs/guide.md': '# Guide\n',
    },
    ...names.map((name) => ({
      ...sourceOf(name),
      [`packages/${name}/package.json`]: json({
        ...manifestOf(name),
        type: 'module',
        main: 'index.js',
        scripts: { test: 'node --test' },
      }),
      [`packages/${name}/index.test.js`]: `import assert from 'node:assert';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import works from './index.js';

test('${name} works', async () => assert.ok(await setTimeout(${testMs}, works)));
`,
    })),
  );
}
