// Replaces the compiled command with a bundle: loading hundreds of small modules was most of its start-up time.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const outdir = 'dist/src/cli';

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['src/cli/main.ts'],
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // Node keeps a module's text in memory. Names stay and lines are short, so a stack trace can still be read.
  minifyWhitespace: true,
  lineLimit: 120,
  metafile: true,
  logLevel: 'warning',
  // A native module, and libraries that only some lanes load.
  external: [
    'better-sqlite3',
    '@exodus/bytes/encoding.js',
    '@gitbeaker/*',
    '@octokit/*',
    '@statelyai/*',
    'prom-client',
    'universal-github-app-jwt',
  ],
  // Bundled CommonJS libraries still require Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const notices = [...new Set(folders)]
  .sort((a, b) => a.localeCompare(b))
  .map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8').trim() : ''}`;
  });
writeFileSync(join(outdir, 'BUNDLED-LICENSES.txt'), `${notices.join('\n\n----\n\n')}\n`);
