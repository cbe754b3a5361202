import type { Report, Runner } from '../runner.ts';

/** The file and the description, without the line, which moves whenever the file is edited. */
const RERUN = /^rspec ['"]?(\S{1,1000}?)(?::\d+|\\?\[[\d:]+\\?\])['"]? # (.+)/;

export function rspec(report: Report): Runner {
  let section: 'failures' | 'list' | null = null;

  function end(): void {
    section = null;
    report.end();
  }

  return {
    cue: /Failures:|Failed examples:| examples?, |occurred while loading/,
    busy: () => section !== null,
    end: () => section === 'list' && end(),
    read(line) {
      const unloaded = /^An error occurred while loading (\S{1,1000})\.$/.exec(line)?.[1];
      const failures = /^\d+ examples?, (\d+) failures?(?:,|$)/.exec(line)?.[1];
      const [, file, description] = (section === 'list' && RERUN.exec(line)) || [];
      if (file) report.failed(`${file} > ${description}`, 'mention');
      else if (unloaded) report.failed(unloaded, 'detail');
      else if (failures === '0') end();
      else if (failures || line === 'Failed examples:') section = 'list';
      else if (section === 'list' && line !== '') end();
      else if (line === 'Failures:') {
        section = 'failures';
        report.suspect();
      } else if (section === 'failures' && !report.isOpen()) section = null;
      else if (section === 'failures' && /^ {2}\d+\) /.test(line)) report.place('detail');
    },
  };
}
