import type { Report, Runner } from '../runner.ts';

const file = (endings: string): string => String.raw`([^\s:(\[][^:(|\t]{0,1000}?\.(?:${endings}))`;

const ERRORS = [
  // tsc, and the compilers of .NET. Then `tsc --pretty`.
  String.raw`${file('[cm]?[jt]sx?|json|vue|cs|fs|vb')}\(\d+,\d+\): error [A-Z]{2}\d`,
  String.raw`${file('[cm]?[jt]sx?|json|vue')}:\d+:\d+ - error TS\d`,
  // GCC, Clang and javac, then rustc's short form, then javac under Maven.
  String.raw`${file(String.raw`[ch](?:pp|xx|\+\+)?|cc|hh|mm?|cu|inc|inl|[it]pp|java`)}:\d+(?::\d+)?: (?:fatal )?error: `,
  String.raw`${file('rs')}:\d+:\d+: error[:\[]`,
  String.raw`\[ERROR\] ${file('java')}:\[\d+,\d+\] `,
].map((pattern) => new RegExp(`^${pattern}`));

const LAST_WORDS =
  /^(?:Found \d+ errors?|\d+ errors? generated|error: aborting due|make\S{0,9}: \*\*\*|npm error|BUILD FAILED|Build FAILED)/;

/** Names the files that did not compile. Warnings name nothing. */
export function compilers(report: Report): Runner {
  /** rustc gives an error's place on the line after it. */
  let afterError = false;
  return {
    cue: /error|\[ERROR\] |: \*\*\* |FAILED/,
    busy: () => afterError,
    read(line) {
      const rust = afterError ? /^ {1,12}--> (.{1,1000}):\d+:\d+$/.exec(line)?.[1] : undefined;
      afterError = /^error(?:\[E\d+\])?: /.test(line);
      const path = rust ?? ERRORS.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
      const crate = /^error: could not compile `([^`]{1,200})`/.exec(line)?.[1];
      if (path !== undefined) report.broken(path);
      // A crate that fails to link has no file to blame.
      else if (crate !== undefined && !report.isOpen()) report.broken(crate);
      else if (LAST_WORDS.test(line) && report.isOpen()) report.keep();
    },
  };
}
