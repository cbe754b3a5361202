import type { Report, Runner } from '../runner.ts';

const MOST_HELD = 5000;

function withoutMode(name: string): string {
  return name.replace(/ - (?:should panic|compile fail|compile)$/, '');
}

export function cargo(report: Report): Runner {
  /** The closing list, the one place where --nocapture leaves names whole. It counts once a result follows. */
  let listed: string[] | null = null;
  return {
    cue: /FAILED|failures:|running \d|test result: |stdout ----|panicked at|test failed, /,
    busy: () => listed !== null,
    read(line) {
      if (listed !== null) {
        if (line === '') return;
        if (/^ {4}\S/.test(line)) {
          if (listed.length < MOST_HELD) listed.push(line.slice(4, 2000));
          return;
        }
      }
      if (line.startsWith('test result: ')) {
        const passed = line.startsWith('test result: ok');
        if (listed !== null || passed) report.clear();
        if (!passed) listed?.forEach((name) => report.failed(withoutMode(name)));
        report.end();
      }
      listed = line === 'failures:' ? [] : null;

      const test = /^test (.{1,2000}) \.\.\. FAILED(?: <[\d.]+s>)?$/.exec(line)?.[1];
      if (test !== undefined) report.failed(withoutMode(test), 'mention');
      else if (/^running \d+ tests?$/.test(line)) report.startNested();
      else if (!report.isOpen()) return;
      else if (/^---- .{1,2000} stdout ----$/.test(line)) report.place('detail');
      else if (/^thread '.{1,2000} panicked at /.test(line)) report.place('mention');
      // A test binary that crashes prints no result.
      else if (line.startsWith('error: test failed, ')) report.end();
    },
  };
}
