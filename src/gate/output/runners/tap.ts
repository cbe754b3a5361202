import type { Report, Runner } from '../runner.ts';

const RESULT = /^(\s{0,200})not ok(?: (\d+)(?: -)?| -|$)(?: (.*))?$/;

function nameOf(description: string): string {
  return description.replace(/(?:^| )# time=[\d.]+m?s$/, '').replace(/\\([#\\])/g, '$1');
}

/** TAP, as written by `node --test`, tape, Bats and others. A suite is named only if no test explains it. */
export function tap(report: Report): Runner {
  /** The failure just read, whose details may follow as YAML. */
  let latest: { name: string; indent: number; inDetails: boolean } | null = null;
  /** Its name, until the first of those details shows whether tape wrote it. */
  let unreported = '';
  let failedIndent = -1;
  /** The latest comment, from the version line to the plan. Null outside them. */
  let heading: string | null = null;

  /** The results still to come, where the plan came first. */
  let remaining: number | null = null;
  let results = 0;

  /** In tape a result is one assertion, and the test's name is the comment above it. */
  function decide(nextLine: string): void {
    if (unreported === '') return;
    const fromTape = /^ {4}operator: \w+$/.test(nextLine) && heading !== '(anonymous)';
    report.failed((fromTape && heading) || unreported);
    unreported = '';
  }

  function readDetails(line: string): boolean {
    if (latest === null) return false;
    const indent = line.search(/\S/);
    if (!latest.inDetails && line.trim() === '---') latest.inDetails = true;
    else decide(line);
    if (!latest.inDetails || (indent !== -1 && indent <= latest.indent)) {
      decide('');
      latest = null;
      return false;
    }
    if (/^\s*failureType: '(?!subtestsFailed)/.test(line) && indent === latest.indent + 2)
      report.failed(latest.name);
    if (line.trim() === '...' && indent <= latest.indent + 2) latest = null;
    return true;
  }

  function end(): void {
    [heading, remaining, results, failedIndent] = [null, null, 0, -1];
    report.end();
  }

  function readFrame(line: string): void {
    const planned = /^1\.\.(\d+)/.exec(line)?.[1];
    if (line.startsWith('TAP version')) {
      [heading, remaining, results, failedIndent] = ['', null, 0, -1];
      report.start();
    } else if (planned !== undefined) {
      if (planned === '0' || (results > 0 && report.isOpen())) return end();
      [heading, remaining] = [null, Number(planned)];
      report.suspect();
    } else if (/^(?:not )?ok\b/.test(line)) {
      results += 1;
      if (remaining !== null) remaining -= 1;
    } else if (heading !== null && line.startsWith('# ')) heading = line.slice(2);
  }

  return {
    cue: /not ok|TAP version|1\.\.\d/,
    busy: () => latest !== null || heading !== null || remaining !== null,
    end: () => decide(''),
    read(line) {
      if (readDetails(line)) return;
      // The last result may be followed by its subtests, or by comments on it.
      if (remaining === 0 && !/^[\s#}]/.test(line)) end();
      // What seemed a run has turned out to be another runner's output.
      if (!report.isOpen()) [heading, remaining] = [null, null];
      readFrame(line);
      const result = RESULT.exec(line);
      if (!result) return;
      const [, { length: indent } = '', number, description = ''] = result;
      const excused = /(?:^|\s)# ?(?:TODO|SKIP)/i.test(description);
      // Vitest opens a suite with its result, and the tests follow.
      const opensSuite = / # time=[\d.]+m?s \{$/.test(description);
      const name = excused || opensSuite ? '' : nameOf(description) || (number ? `test ${number}` : '');
      latest = { name, indent, inDetails: false };
      if (excused) return;
      if (failedIndent <= indent) unreported = name;
      if (unreported !== '') report.place('detail');
      failedIndent = indent;
    },
  };
}
