import * as z from 'zod';
import type { Report, Runner } from '../runner.ts';

const MOST_HELD = 5000;
const PACKAGE_RESULT =
  /^(FAIL|ok)\s{1,9}(\S{1,1000})\s{1,200}(?:[\d.]+s|\(cached\)|\[(?:build|setup) failed\])(?:\s|$)/;
const JsonEvent = z.object({ Output: z.string(), Package: z.string().default('') });

function eventIn(line: string): z.infer<typeof JsonEvent> | null {
  try {
    return JsonEvent.parse(JSON.parse(line));
  } catch {
    return null;
  }
}

/** What a test printed may stand before the mark. Only a subtest's is indented, and `t.Log` prints none. */
function failedTestIn(line: string): string | undefined {
  const [, before = '', test] =
    /^(.{0,2000}?)--- FAIL: (\S{1,2000})(?: \([\d.]+s\))?$/.exec(line.slice(-4000)) ?? [];
  const isLogged = /\.go:\d+: /.test(before) || (/^\s+$/.test(before) && !test?.includes('/'));
  return isLogged ? undefined : test;
}

/** `go test`, plain, -v or -json. A test is named only if no subtest explains it, and a package likewise. */
export function go(report: Report): Runner {
  const parents = new Set<string>();
  /** With -json, packages run side by side and each line names its own. */
  const explained = new Set<string>();
  let listingHung = false;
  /** Known with -v, where a test's messages come before its result. */
  const started = new Set<string>();

  function name(test: string, source: string | null): void {
    const verbose = started.size > 0;
    if (verbose && started.size < MOST_HELD && !started.has(test)) return;
    const parent = test.slice(0, Math.max(0, test.lastIndexOf('/')));
    if (parent !== '' && parents.size < MOST_HELD) parents.add(Buffer.from(parent).toString());
    if (source !== null && explained.size < MOST_HELD) explained.add(source);
    if (parent !== '') report.retract(parent);
    if (!parents.has(test)) report.failed(test, verbose ? 'mention' : 'detail');
  }

  function readText(line: string, source: string | null): void {
    const hung = listingHung ? /^\t\t(\S{1,2000}) \(\S+\)$/.exec(line)?.[1] : undefined;
    listingHung = hung !== undefined || line === '\trunning tests:';
    const test = hung ?? (line.includes('--- FAIL: ') ? failedTestIn(line) : undefined);
    if (test !== undefined) return name(test, source);
    if (line.startsWith('=== RUN ')) {
      if (started.size < MOST_HELD) started.add(Buffer.from(line.slice(8, 2000).trim()).toString());
      return report.suspect();
    }
    const [, result, path] = PACKAGE_RESULT.exec(line) ?? [];
    if (path === undefined) return;
    const isExplained = source === null ? report.hasFailures() : explained.delete(source);
    if (result === 'FAIL' && !isExplained) report.failed(path, 'mention');
    if (result === 'ok' && source === null) report.clear();
    if (explained.size > 0) return;
    parents.clear();
    if (source === null) started.clear();
    report.end();
  }

  return {
    cue: /FAIL|running tests:|=== RUN |ok {2}/,
    busy: () => listingHung,
    read(line) {
      const event = line.startsWith('{"') ? eventIn(line) : null;
      readText(event?.Output.trimEnd() ?? line, event?.Package ?? null);
    },
  };
}
