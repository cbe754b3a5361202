import * as z from 'zod';

const PackageJson = z.object({ name: z.string().optional(), scripts: z.object({}).optional() });

/** Undefined if the file describes no package, and null if it gives the package no name. */
type NameIn = (text: string) => string | null | undefined;

function inPackageJson(text: string): ReturnType<NameIn> {
  try {
    const { name, scripts } = PackageJson.parse(JSON.parse(text));
    // One with neither only sets the type of the modules below it.
    return name ?? (scripts && null);
  } catch {
    return undefined;
  }
}

function inToml(...tables: string[]): NameIn {
  return (text) => {
    const table = `\n${text}`.split('\n[').find((each) => tables.some((name) => each.startsWith(`${name}]`)));
    return table && (/^name ?= ?["']([^"'\n]+)["']/m.exec(table)?.[1] ?? null);
  };
}

/** The files that make a folder a package, and how each names it. */
export const MANIFESTS: ReadonlyMap<string, NameIn> = new Map<string, NameIn>([
  ['package.json', inPackageJson],
  ['Cargo.toml', inToml('package')],
  ['pyproject.toml', inToml('project', 'tool.poetry')],
  ['go.mod', (text) => /^module[ \t]+"?([^\s"]+)/m.exec(text)?.[1]],
  ['setup.py', () => null],
]);
