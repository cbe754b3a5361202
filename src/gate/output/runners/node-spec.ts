import type { Report, Runner } from '../runner.ts';

const RESULT = /^( {0,200})([✖✔]) (.+) \([\d.]{1,30}ms\)$/;

/** The spec and dot reporters of `node --test`. A to-do has its reason after the time, and so never matches. */
export function nodeSpec(report: Report): Runner {
  /** The dot reporter lists suites among the tests, and only the next line tells them apart. */
  let undecided: string | null = null;
  let failedIndent = -1;
  /** The counts come first, and then the failures again, with their errors. */
  let closing: 'counts' | 'list' | null = null;

  function decide(nextLine: string): void {
    if (undecided !== null && !/^\s*'\d+ subtests? failed'$/.test(nextLine)) report.failed(undecided);
    undecided = null;
  }

  function end(): void {
    decide('');
    if (closing !== null) report.end();
    closing = null;
    failedIndent = -1;
  }

  return {
    cue: /[✖✔] |ℹ tests |Failed tests:/,
    busy: () => undecided !== null || closing !== null,
    end,
    read(line) {
      decide(line);
      if (/^(?![ℹ✖⚠] |test at )\S/.test(line) && closing !== null) end();
      if (line.startsWith('ℹ tests ')) closing = 'counts';
      if (line === '✖ failing tests:' || (line === 'Failed tests:' && !report.isOpen())) {
        [closing, failedIndent] = ['list', -1];
        report.clear();
      }
      const [, { length: indent } = '', mark, name = ''] = RESULT.exec(line) ?? [];
      if (mark === undefined || (closing === 'list' && indent > 0)) return;
      // Mocha prints such lines too, but with no fraction.
      if (mark === '✖' || /\.\d+ms\)$/.test(line.slice(-40))) report.suspect();
      if (mark === '✔') return;
      // A suite's result follows those of its tests, further left.
      if (failedIndent <= indent) {
        undecided = name;
        report.place(closing === 'list' ? 'detail' : 'mention');
      }
      failedIndent = indent;
    },
  };
}
