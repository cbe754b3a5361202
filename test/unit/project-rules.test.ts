import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { projectRoot } from '../support/basics.ts';

const read = (file: string) => readFileSync(join(projectRoot, file), 'utf8');
const files = (...patterns: string[]) => globSync(patterns, { cwd: projectRoot });

const PURE_LIBRARIES = ['zod', 'xstate', 'ignore', 'node:assert/strict'];
const INNER = ['src/domain', 'src/ports'];
const FOR_ADAPTERS = [...INNER, 'src/system', 'any library'];

/** What each part may import besides itself. The parts that wire others together are not listed. */
const MAY_IMPORT = {
  'src/domain': PURE_LIBRARIES,
  'src/ports': ['src/domain'],
  'src/strategies': ['src/domain', ...PURE_LIBRARIES],
  machines: ['src/domain', ...PURE_LIBRARIES],
  'src/lane': [...INNER, 'src/strategies', 'machines', 'p-queue', ...PURE_LIBRARIES],
  'src/system': ['any library'],
  'src/git': FOR_ADAPTERS,
  'src/gate': FOR_ADAPTERS,
  'src/store': FOR_ADAPTERS,
  'src/config': FOR_ADAPTERS,
  'src/rpc': FOR_ADAPTERS,
  'src/web': [...FOR_ADAPTERS, 'machines'],
  'src/webhooks': FOR_ADAPTERS,
  'src/forges/shared': FOR_ADAPTERS,
  ...Object.fromEntries(
    ['git', 'gitea', 'github', 'gitlab', 'azure'].map((forge) => [
      `src/forges/${forge}`,
      [...FOR_ADAPTERS, 'src/forges/shared'],
    ]),
  ),
};

function importsOf(file: string) {
  return [...read(file).matchAll(/(?:\bfrom |\bimport\(|^import )'([^']+)'/gm)].map(([, name]) =>
    name.startsWith('.') ? { path: normalize(join(dirname(file), name)) } : { library: name },
  );
}

test.for(Object.entries(MAY_IMPORT))('imports in %s point inward', ([part, allowed]) => {
  const sources = files(`${part}/**/*.{ts,tsx}`);
  const strays = sources.flatMap((file) =>
    importsOf(file)
      .filter(({ path, library }) =>
        path === undefined
          ? !allowed.includes(library) && !allowed.includes('any library')
          : ![part, ...allowed].some((folder) => path.startsWith(`${folder}/`)),
      )
      .map(({ path, library }) => `${file} imports ${path ?? library}`),
  );
  expect(sources).not.toEqual([]);
  expect(strays).toEqual([]);
});

/** A folder of the lane may import only those before it. */
const LANE_FOLDERS = [
  'journal',
  'queue',
  'evidence',
  'branch',
  'landing',
  'batch',
  'schedule',
  'sync',
  'views',
];
const LANE_WIRING = [
  'control.ts',
  'direct-lane.ts',
  'engine.ts',
  'handle.ts',
  'lane.ts',
  'lifecycle.ts',
  'locate.ts',
];

test("the lane's folders import each other in one order, and never the files that wire them", () => {
  const partOf = (path: string) => path.split('/')[2];
  const order = [...LANE_FOLDERS, ...LANE_WIRING];
  const sources = files('src/lane/**/*.ts');
  const strays = files('src/lane/*/**/*.ts').flatMap((file) =>
    importsOf(file)
      .filter(
        ({ path }) =>
          path?.startsWith('src/lane/') && order.indexOf(partOf(path)) > order.indexOf(partOf(file)),
      )
      .map(({ path }) => `${file} imports ${path}`),
  );
  expect(new Set(sources.map(partOf))).toEqual(new Set(order));
  expect(strays).toEqual([]);
});

test('no file that is handed the landing lock sleeps on the clock', () => {
  const holders = files('src/lane/**/*.ts').filter((file) =>
    /\bLockHeld\b|\(lock\)|\.lock\b/.test(read(file)),
  );
  expect(holders.length).toBeGreaterThan(10);
  expect(holders.filter((file) => /\.sleep\(/.test(read(file)))).toEqual(['src/lane/branch/lock.ts']);
});

test('the deciding parts read neither the time nor chance', () => {
  const sources = files('machines/**/*.ts', 'src/{domain,strategies,lane}/**/*.ts');
  const ambient = /Date\.now|new Date\(\)|Math\.random|setTimeout|setInterval|performance\.now|process\.\w/;
  expect(sources.filter((file) => ambient.test(read(file)))).toEqual([]);
});

test('zod is imported as a namespace, so that the bundle leaves out its unused parts', () => {
  const sources = files('{src,machines}/**/*.ts');
  expect(sources.filter((file) => /import \{ z \} from 'zod'/.test(read(file)))).toEqual([]);
});

test("only a forge's own feature is called by that name", () => {
  const phrase = /merge[ -]?queues?/gi;
  const ownedByForge = /(own|native|GitHub's|forge's|requires? a|pullRequest\.is|repository\.)\W{0,12}$/i;
  const texts = files(
    '*.{md,json}',
    '{docs,src,machines,systemd,examples,scripts}/**/*.{ts,tsx,js,mjs,py,sh,md,yaml,html,service,socket}',
  );
  const misuses = texts
    .filter((file) => !/^(src\/forges\/github\/|docs\/forges\/github\.md|scripts\/github)/.test(file))
    .flatMap((file) => {
      const text = read(file);
      return [...text.matchAll(phrase)]
        .filter(({ index }) => !ownedByForge.test(text.slice(Math.max(0, index - 40), index)))
        .map(({ index }) => `${file}: ${text.slice(Math.max(0, index - 40), index + 20)}`);
    });
  expect(texts).toContain('package.json');
  expect(misuses).toEqual([]);
});

test('every link between the docs leads somewhere', () => {
  const broken = files('*.md', '{docs,examples,fixtures}/**/*.md').flatMap((file) =>
    [...read(file).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path === '' ? file : join(dirname(file), path);
        if (!existsSync(join(projectRoot, target))) return true;
        const headings = anchor ? [...read(target).matchAll(/^#+ (.*)$/gm)] : [];
        const slugs = headings.map(([, text]) =>
          text
            .toLowerCase()
            .replace(/[^\w\- ]/g, '')
            .replaceAll(' ', '-'),
        );
        return anchor !== undefined && !slugs.includes(anchor);
      })
      .map(([link]) => `${file}: ${link}`),
  );
  expect(broken).toEqual([]);
});
