import { posix } from 'node:path';
import { LIMITS } from '../../domain/limits.ts';
import type { Shorten } from './checkout-paths.ts';
import type { Clue, Clues, Section } from './clues.ts';
import { fileInId } from './id-files.ts';
import type { Package, Survey } from './survey.ts';
import type { FailedTests } from './test-ids.ts';

// Sets what a log says against what the checkout holds. Whatever is in doubt stays as it was printed.

const NO_SECTION: Section = { folder: null, name: null };

export interface Located extends FailedTests {
  /** Empty where the repository has one package. The one at its root is never among them. */
  readonly packages: readonly Package[];
}

interface Facts {
  readonly survey: Survey;
  readonly shorten: Shorten;
}

function only<Item>(items: readonly Item[]): Item | undefined {
  return items.length === 1 ? items[0] : undefined;
}

function named(name: string | null, { survey }: Facts): Package | undefined {
  return name === null ? undefined : only(survey.packages.filter((each) => each.name === name));
}

function nearest(folder: string, facts: Facts): Package | undefined {
  const here = facts.survey.packages.filter((each) => each.folder === folder);
  const above = posix.dirname(folder);
  if (here.length > 0 || above === folder) return here.find(({ name }) => name !== null) ?? here[0];
  return nearest(above, facts);
}

function moduleOf(goPackage: string, { survey }: Facts): Package | undefined {
  return survey.packages
    .filter(({ name }) => name !== null && `${goPackage}/`.startsWith(`${name}/`))
    .sort((a, b) => b.folder.length - a.folder.length)[0];
}

/** The file that a printed path means, relative to the repository. */
function findFile(printed: string, section: Section, facts: Facts): string | undefined {
  const { survey, shorten } = facts;
  const short = shorten(printed);
  const path = posix.normalize(short);
  if (short !== printed) return survey.files.find((file) => file === path);
  const folder = section.folder === null ? named(section.name, facts)?.folder : shorten(section.folder);
  if (posix.isAbsolute(path) || posix.isAbsolute(folder ?? '')) return undefined;
  const inFolder = folder && survey.files.find((file) => file === posix.join(folder, path));
  if (inFolder || !survey.complete) return inFolder;
  return only(survey.files.filter((file) => `/${file}`.endsWith(`/${path}`)));
}

/** A label says which package a test is in, and so is needless once the id holds the file's full path. */
function locateId(
  id: string,
  printed: string,
  section: Section,
  facts: Facts,
): { id: string; within: Package | undefined } {
  const found = fileInId(printed);
  // A project's paths start at its own root, and not at that of the run.
  const file =
    found &&
    findFile(found.path, found.project === null ? section : { folder: null, name: found.project }, facts);
  if (!found || !file) {
    const byFolder = facts.survey.packages.find(({ folder }) => folder === section.folder);
    return { id: facts.shorten(id), within: named(section.name, facts) ?? byFolder };
  }
  const tail = `/${posix.normalize(found.path)}`;
  const start = file.endsWith(tail) ? file.slice(0, -tail.length) : null;
  // Flakes are stored by id, so only a path that starts at a package is changed.
  const moved = facts.survey.packages.some(({ folder }) => folder === start);
  return {
    id: facts.shorten(moved ? `${found.before}${file}${found.after}` : id),
    within: nearest(posix.dirname(file), facts),
  };
}

function packageOf(clue: Clue, facts: Facts): Package | undefined {
  switch (clue.kind) {
    case 'file': {
      const file = findFile(clue.text, clue.section, facts);
      return file === undefined ? undefined : nearest(posix.dirname(file), facts);
    }
    case 'folder':
      return facts.survey.packages.find(({ folder }) => folder === facts.shorten(clue.text));
    case 'name':
      return named(clue.text, facts);
    case 'go-package':
      return moduleOf(clue.text, facts);
  }
}

/** The names of the files that `locate` will look for. Null if it has nothing to go by. */
export function filesToFind({ tests }: FailedTests, { failures, origins }: Clues): Set<string> | null {
  const paths = [
    ...tests.flatMap((id) => fileInId(origins.get(id)?.printed ?? id)?.path ?? []),
    ...failures.filter(({ kind }) => kind === 'file').map(({ text }) => text),
  ];
  return paths.length + failures.length + origins.size === 0
    ? null
    : new Set(paths.map((path) => posix.basename(path)));
}

/** Gives the tests paths that are relative to the repository, and finds the packages that failed. */
export function locate({ tests, total }: FailedTests, clues: Clues, facts: Facts): Located {
  // Two packages may each have a test that was printed with the same id.
  const located = tests.flatMap((id) => {
    const { printed = id, sections = [NO_SECTION] } = clues.origins.get(id) ?? {};
    return [...sections].map((section) => locateId(id, printed, section, facts));
  });
  const ids = [...new Set(located.map(({ id }) => id))];
  const failed = [
    ...located.map(({ within }) => within),
    ...clues.failures.map((clue) => packageOf(clue, facts)),
  ].flatMap((each) => (each === undefined || each.folder === '.' ? [] : [each]));
  const isMonorepo = new Set(facts.survey.packages.map(({ folder }) => folder)).size > 1;
  return {
    tests: ids.slice(0, LIMITS.idsPerEvent),
    total: total + ids.length - tests.length,
    packages: isMonorepo ? [...new Map(failed.map((each) => [each.folder, each])).values()] : [],
  };
}
