import type { Report, Runner } from '../runner.ts';

function withoutRule(title: string): string {
  let end = title.length;
  while (title[end - 1] === '─') end -= 1;
  return title.slice(0, end);
}

/** Only the closing list is read: before it, flaky and expected failures look like real ones. */
export function playwright(report: Report): Runner {
  let listing = false;
  return {
    cue: /\d failed|\d passed \(|\d skipped| tests? using | › |\.(?:spec|test)\.[cm]?[jt]sx?:\d+(?![\d:])/,
    busy: () => listing,
    read(line) {
      const title = listing ? /^ {4}(\S.* › .*)/.exec(line)?.[1] : undefined;
      if (title !== undefined) return report.failed(withoutRule(title), 'mention');
      if ((listing || /^ {2}\d+ (?:passed \(|skipped$)/.test(line)) && report.isOpen()) report.end();
      listing = /^ {2}\d+ failed$/.test(line);
      if (/^Running \d+ tests? using \d+ worker/.test(line)) report.start();
      else if (/^ {2}\d+\) .{1,1000}:\d+:\d+ › /.test(line)) report.place('detail');
      // A file that cannot be loaded. Unlike a stack frame, its place has no column.
      const file = /^ {3}at (\S{1,300}\.(?:spec|test)\.[cm]?[jt]sx?):\d+$/.exec(line)?.[1];
      if (file !== undefined) {
        report.failed(file, 'mention');
        report.keep();
      }
    },
  };
}
