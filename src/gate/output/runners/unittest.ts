import type { Report, Runner } from '../runner.ts';

const HEADING = /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S{1,1000}) \(([^\s()]{1,1000})\)/;

/** As `python -m unittest` takes it. Before Python 3.11, the part in brackets stops at the class. */
function idOf(name: string, within: string): string {
  if (within.startsWith('unittest.loader.')) return name;
  const isWhole = within.endsWith(`.${name}`) || /^(?:setUp|tearDown)(?:Class|Module)$/.test(name);
  return isWhole ? within : `${within}.${name}`;
}

/** Python's unittest, and Django's runner, which is built on it. */
export function unittest(report: Report): Runner {
  let afterRule = false;
  return {
    cue: /={70}|Ran \d|\) \.\.\. /,
    busy: () => afterRule,
    read(line) {
      const [, name, within] = (afterRule && HEADING.exec(line)) || [];
      afterRule = /^={70}$/.test(line);
      if (name && within) {
        report.suspect();
        report.failed(idOf(name, within), 'detail');
      } else if (/^test\w{0,500} \([\w.]{1,1000}\) \.\.\. /.test(line)) report.suspect();
      else if (/^Ran \d+ tests? in [\d.]+s$/.test(line)) report.end();
    },
  };
}
