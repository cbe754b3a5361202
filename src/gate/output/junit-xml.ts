import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import * as z from 'zod';
import { messageOf } from '../../domain/errors.ts';

/** `why` reads the failure's message and trace. */
type Report = (id: string, why: () => string) => void;

/** With `preserveOrder`, an element is `{ [tag]: children, ':@': attributes }`. */
const Elements = z.array(z.record(z.string(), z.unknown())).catch([]);
const Attributes = z
  .object({
    name: z.string().optional(),
    classname: z.string().optional(),
    type: z.string().optional(),
    message: z.string().optional(),
  })
  .catch({});

/** A declaration that reads as ASCII is not in UTF-16, though .NET often writes that it is. */
const DECLARED_ENCODING = /^<\?xml[^>]*encoding=["'](?!utf)([\w.:-]+)/i;
const NAMED_ENTITIES: Readonly<Record<string, string>> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

/** Only what XML itself defines. The parser's own expansion is off, since a report could declare a bomb. */
function unescaped(text: string): string {
  return text.replace(/&(?:(lt|gt|amp|quot|apos)|#(\d{1,7}|x[0-9a-fA-F]{1,6}));/g, (whole, name, number) => {
    if (name) return NAMED_ENTITIES[name] ?? whole;
    const code = Number(`0${number}`);
    return code <= 0x10ffff ? String.fromCodePoint(code) : whole;
  });
}

/** `unique`: no two tests can have this id, as they can in JavaScript, so a repeat is a rerun. */
function identify(attributes: unknown): { id: string; unique: boolean } {
  const { name = '', classname = '' } = Attributes.parse(attributes);
  const [test, group] = [unescaped(name).trim(), unescaped(classname).trim()];
  // node --test calls every class `test`, and jest-junit repeats the name there.
  if (['', 'test', test].includes(group)) return { id: test || '(unnamed test)', unique: false };
  if (test === '') return { id: group, unique: false };
  // A class that is a script's path comes from Vitest or Playwright.
  if (/\.[cm]?[jt]sx?$/.test(group)) return { id: `${group} > ${test}`, unique: false };
  return { id: `${group}.${test}`, unique: true };
}

/** Surefire's `flakyFailure` and the like mark a test that passed in the end, and so are not looked for. */
function outcomeOf(children: unknown): 'failed' | 'skipped' | 'passed' {
  const parts = Elements.parse(children);
  const skip = parts.find((part) => 'skipped' in part);
  if (skip && Attributes.parse(skip[':@']).type === 'todo') return 'skipped';
  if (parts.some((part) => 'failure' in part || 'error' in part)) return 'failed';
  return skip ? 'skipped' : 'passed';
}

function explanationOf(children: unknown): string {
  const part = Elements.parse(children).find((each) => 'failure' in each || 'error' in each) ?? {};
  const message = unescaped(Attributes.parse(part[':@']).message ?? '');
  const text = Elements.parse(part.failure ?? part.error)
    .map((node) => (typeof node['#text'] === 'string' ? unescaped(node['#text']) : ''))
    .join('');
  return text.includes(message) ? text : `${message}\n${text}`;
}

function walk(children: unknown, report: Report): void {
  const failed = new Map<string, unknown>();
  for (const element of Elements.parse(children)) {
    const nested = element.testsuites ?? element.testsuite;
    if (nested) walk(nested, report);
    if (!('testcase' in element)) continue;
    const outcome = outcomeOf(element.testcase);
    const { id, unique } = identify(element[':@']);
    if (outcome === 'failed') failed.set(id, element.testcase);
    else if (outcome === 'passed' && unique) failed.delete(id);
  }
  for (const [id, parts] of failed) report(id, () => explanationOf(parts));
}

/** Reports each failed test of a JUnit document. Returns why it cannot be read, or null. */
export function readJunitXml(bytes: Buffer, report: Report): string | null {
  try {
    const xml = legacyHookDecode(
      bytes,
      DECLARED_ENCODING.exec(bytes.toString('latin1', 0, 100))?.[1],
    ).trimStart();
    if (xml.slice(0, 2).includes('\0')) return 'is not UTF-8, or UTF-16 with a byte-order mark';
    // The parser alone would take a truncated report for a whole one.
    const validity = XMLValidator.validate(xml);
    if (validity !== true) {
      return `is not well-formed XML (line ${validity.err.line}: ${validity.err.msg.slice(0, 200)})`;
    }
    const parser = new XMLParser({
      preserveOrder: true,
      ignoreAttributes: (name) => !['name', 'classname', 'type', 'message'].includes(name),
      attributeNamePrefix: '',
      processEntities: false,
      parseTagValue: false,
    });
    const roots = Elements.parse(parser.parse(xml));
    if (!roots.some((root) => 'testsuites' in root || 'testsuite' in root)) {
      return 'is not a JUnit report: it has no <testsuites> or <testsuite>';
    }
    walk(roots, report);
    return null;
  } catch (error) {
    return `cannot be parsed (${messageOf(error).slice(0, 200)})`;
  }
}
