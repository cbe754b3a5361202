export interface FileInId {
  readonly before: string;
  readonly path: string;
  readonly after: string;
  /** Vitest's, by default the name of the project's package. */
  readonly project: string | null;
}

// A project of Vitest or Playwright, the file, and what Vitest, pytest or Playwright puts after it.
const FILE_FIRST =
  /^(\|([^|]{1,214})\| |\[[^\]]{1,100}\] › )?([^>›|]{1,1000}?\.(?:[cm]?[jt]sx?|py))(?= > |::|:\d+:\d+ › |$)/;

/** The file that a test's id starts with, if it does. */
export function fileInId(id: string): FileInId | null {
  const [whole, before = '', project = null, path = ''] = FILE_FIRST.exec(id) ?? [];
  // A test may well be called after the module that it tests.
  if (whole === undefined || (whole === id && !/test|spec/i.test(path))) return null;
  return { before, path, after: id.slice(whole.length), project };
}
