import type { Report, Runner } from '../runner.ts';

/** With colour a project's name is a padded badge; without, it stands between bars. */
function withoutBadge(id: string): string {
  return id.replace(/^ (\S.{0,100}?) {2}/, '|$1| ');
}

function failedIn(line: string): string | null {
  const id = withoutBadge(/^ ?FAIL {2}(.+)/.exec(line)?.[1] ?? '');
  const file = id.endsWith(' ]') && id.includes(' [ ') ? id.slice(0, id.indexOf(' [ ')) : null;
  if (file !== null && !file.includes(' > ')) return file;
  // Jest's line for a failed file looks the same, but has neither of these marks.
  return id.includes(' > ') ? id : null;
}

export function vitest(report: Report): Runner {
  /** A banner after what a test printed is a run inside this one. Before, it is a run beside it. */
  let hasPrinted = false;
  let listing = false;
  return {
    cue: /FAIL {2}|× |RUN {2}v|Test Files {2}|⎯ Failed |std(?:out|err) \| /,
    read(line) {
      const failed = failedIn(line);
      // The verbose reporter names each failure at once, which is all there is if the run is then killed.
      const early = /^ × (.{1,4000}?) \d+ms(?: \((?:retry|repeat) x\d+\))*(?: \d+ MB heap used)?$/.exec(
        line,
      )?.[1];
      if (failed !== null) report.failed(failed, 'detail');
      else if (early?.includes(' > ')) report.failed(withoutBadge(early), 'mention');
      else if (/^std(?:out|err) \| /.test(line)) hasPrinted = true;
      else if (/^ ?RUN {2}v\d/.test(line)) {
        if (hasPrinted) report.startNested();
        else report.start();
      } else if (/^⎯{1,200} Failed (?:Suites|Tests) \d/.test(line)) {
        if (!listing) report.clear();
        listing = hasPrinted = true;
      } else if (/^ ?Test Files {2}(?:\d|no tests)/.test(line)) {
        if (!line.includes(' failed')) report.clear();
        report.end();
        hasPrinted = report.isOpen();
        listing &&= hasPrinted;
      }
    },
  };
}
