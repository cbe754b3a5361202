import type { Readable } from 'node:stream';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import type { Secrets } from '../../ports/secrets.ts';
import { JUNIT_LIMITS } from './junit.ts';
import { plainText } from './plain-text.ts';
import { createOutputReader } from './reader.ts';
import { createTestIds, type FailedTests } from './test-ids.ts';

const PEEK_BYTES = 1024;
const MOST_IDS = 100_000;
const XML_START = /^\s*(?:<!--[^>]*-->\s*)*<(?:\?xml\s|testsuite)/;
// Zip and gzip, once decoded. CI logs are downloaded as these.
const ARCHIVE_STARTS = ['PK\x03\x04', '\x1f\ufffd'];
const ZERO_BYTES = /^\0?[^\0]\0[^\0]\0/;

type Reading = FailedTests | { readonly problem: string };

/** Enough bytes to tell what kind of file this is, however they trickle in. */
async function readStart(source: Readable): Promise<Buffer> {
  let start = Buffer.alloc(0);
  for await (const chunk of source.iterator({ destroyOnReturn: false })) {
    start = Buffer.concat([start, chunk]);
    if (start.length >= PEEK_BYTES) break;
  }
  return start;
}

async function readReport(start: Buffer, rest: Readable, secrets: Secrets): Promise<Reading> {
  const chunks = [start];
  let size = start.length;
  for await (const chunk of rest) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > JUNIT_LIMITS.fileBytes) {
      return { problem: `is over the ${JUNIT_LIMITS.fileBytes / 2 ** 20} MiB limit of a JUnit report` };
    }
  }
  const { readJunitXml } = await import('./junit-xml.ts');
  const ids = createTestIds(MOST_IDS);
  const problem = readJunitXml(Buffer.concat(chunks), (id) => ids.add(secrets.redact(plainText(id))));
  return problem === null ? ids.list() : { problem: secrets.redact(plainText(problem)) };
}

/** The failed tests in a log or a JUnit report as someone saved it. */
export async function readSavedOutput(source: Readable, secrets: Secrets): Promise<Reading> {
  const start = await readStart(source);
  const decoder = new TextDecoder(getBOMEncoding(start) ?? 'utf-8');
  const text = decoder.decode(start, { stream: true });
  if (XML_START.test(text.slice(0, PEEK_BYTES))) return readReport(start, source, secrets);
  if (ARCHIVE_STARTS.some((mark) => text.startsWith(mark))) {
    return { problem: 'is a compressed archive, which must be unpacked first' };
  }
  if (ZERO_BYTES.test(text)) return { problem: 'is not UTF-8, or UTF-16 with a byte-order mark' };

  const reader = createOutputReader(secrets, MOST_IDS);
  reader.push(Buffer.from(text));
  for await (const chunk of source) reader.push(Buffer.from(decoder.decode(chunk, { stream: true })));
  reader.push(Buffer.from(decoder.decode()));
  reader.end();
  return reader.tests();
}
