import type { Report, Runner } from '../runner.ts';

const LONGEST_TITLE = 4000;

/** Only the closing list is read, since it alone gives a test's suites. The id is what `--fgrep` takes. */
export function mocha(report: Report): Runner {
  let inSummary = false;
  let [failing, listed] = [0, 0];
  /** A title takes a line for each suite, each further right. */
  let title: { text: string; indent: number } | null = null;

  function endTitle(): void {
    if (title !== null) report.failed(title.text.replace(/:$/, ''));
    title = null;
  }

  function end(): void {
    endTitle();
    if (inSummary) report.end();
    inSummary = false;
    [failing, listed] = [0, 0];
  }

  function readSummary(line: string): void {
    if (title !== null && line.search(/\S/) === title.indent && title.text.length < LONGEST_TITLE) {
      title = { text: `${title.text} ${line.trim()}`, indent: title.indent + 2 };
      return;
    }
    endTitle();
    const heading = `  ${listed + 1}) `;
    if (listed < failing && line.startsWith(heading)) {
      listed += 1;
      title = { text: line.slice(heading.length), indent: 7 };
      report.place('detail');
    } else if (failing === 0) {
      failing = Number(/^ {2}(\d{1,9}) failing$/.exec(line)?.[1] ?? 0);
      if (failing === 0 && !/^ {2}\d+ pending$/.test(line)) end();
    } else if (listed === failing && /^(?: {4,8}at |npm |> )/.test(line)) end();
  }

  return {
    cue: / passing \(| {2}✔ /,
    busy: () => inSummary,
    end,
    read(line) {
      if (/^ {2}\d+ passing \(\d+[a-z]+\)$/.test(line)) {
        end();
        inSummary = true;
        report.suspect();
      } else if (inSummary) readSummary(line);
      // `node --test` gives its times with a fraction.
      else if (/^ {2,200}✔ /.test(line) && !/\.\d{1,9}ms\)$/.test(line.slice(-20))) report.suspect();
    },
  };
}
