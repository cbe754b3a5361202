/* oxlint-disable no-control-regex -- finding control codes is this file's job */

// Colours and cursor moves; titles and links; other escapes; then control and direction characters.
const CODES =
  /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|[\]P^_][^\x07\x1b\r\n]{0,2048}(?:\x07|\x1b\\)|[ -/]{0,4}[0-~])?|[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]+/g;
const UNFINISHED_CODE = /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[\]P^_][^\x07\x1b\r\n]{0,2048}\x1b?|[ -/]{0,4})$/;
const LONGEST_CODE = 2052;

function tidyReturns(text: string): string {
  return text.includes('\r') ? text.replace(/\r{2,}/g, '\r').replaceAll('\r\n', '\n') : text;
}

/** Text that does nothing to a terminal, but for tabs, newlines and the lone returns of a progress bar. */
export function plainText(text: string): string {
  return tidyReturns(text.replace(CODES, ''));
}

/** How many line breaks it holds. */
export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) count += 1;
  return count;
}

export interface TextStage {
  push(text: string): string;
  end(): string;
}

/** `plainText` for a stream, whose chunks may end inside a code or a CRLF. */
export function createPlainTextStage(): TextStage {
  let heldCode = '';
  let heldReturn = '';
  return {
    push(chunk) {
      const text = heldCode + chunk;
      heldCode = UNFINISHED_CODE.exec(text.slice(-LONGEST_CODE))?.[0] ?? '';
      const plain = plainText(heldReturn + text.slice(0, text.length - heldCode.length));
      heldReturn = plain.endsWith('\r') ? '\r' : '';
      return heldReturn ? plain.slice(0, -1) : plain;
    },
    end() {
      const rest = plainText(heldReturn + heldCode);
      heldCode = heldReturn = '';
      return rest;
    },
  };
}
