// Posts failures and alerts to a chat webhook that takes Slack's messages.
//
//   on_event: node notify-chat.mjs ./chat-url
//
// The file holds the webhook's URL. That URL is a secret, so it is neither an argument nor in any message.
import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';

// The daemon runs a hook once for each event, and for at most 30 seconds. So the retries are here, and fit in that.
const GAPS_MS = [500, 4000];
const TRY_TIMEOUT_MS = 5000;
const LONGEST_GAP_MS = 6000;
const LISTED = 10;

/** What a PR's author wrote, made into one line that cannot mention, link or format. */
function quoted(text, longest = 200) {
  const characters = Array.from(
    String(text)
      .replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ')
      .trim(),
  );
  const line = characters.slice(0, longest).join('') + (characters.length > longest ? '…' : '');
  // Nothing is markup inside backticks but a backtick, and the three characters that Slack reads everywhere.
  const escaped = line
    .replaceAll('`', "'")
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  // A space of no width breaks up a mention or a URL, which some clients find even in code.
  return `\`${escaped.replace(/@|:(?=\/\/)|(?<=www)\./gi, '$&\u200b') || ' '}\``;
}

function listed(items, total = items.length) {
  const shown = items.slice(0, LISTED).map((item) => `• ${quoted(item)}`);
  return total > shown.length ? [...shown, `and ${total - shown.length} more`] : shown;
}

function nameOfPr({ pr, pr_url: url }) {
  if (typeof pr !== 'number') return quoted(pr);
  return /^https?:\/\/[^\s<>|`]+$/.test(url ?? '') ? `<${url.replaceAll('&', '&amp;')}|#${pr}>` : `#${pr}`;
}

/** Null for an event that needs no message. */
function linesFor(event) {
  const lane = `Lane ${quoted(event.lane)}`;
  switch (event.type) {
    case 'failed': {
      const title = event.pr_title ? ` ${quoted(event.pr_title)}` : '';
      const author = event.pr_author ? ` by ${quoted(event.pr_author)}` : '';
      return [
        `${lane}: ${nameOfPr(event)}${title}${author} did not land.`,
        quoted(event.reason, 500),
        ...listed(event.tests, event.tests_total),
        ...listed(event.paths),
      ];
    }
    case 'blocked':
    case 'stalled':
      return [
        `${lane} is ${event.type}: ${quoted(event.reason, 500)}`,
        `Remedy: ${quoted(event.remedy, 500)}`,
      ];
    case 'develop_red':
      return [`${lane}: the branch itself fails the gate.`, ...listed(event.tests, event.tests_total)];
    case 'tree_mismatch':
      return [`${lane}: the branch holds the tree ${quoted(event.actual)}, not ${quoted(event.expected)}.`];
    default:
      return null;
  }
}

function readUrl(file) {
  if (file === undefined) throw new Error("Name the file that holds the webhook's URL: notify-chat.mjs FILE");
  const url = URL.parse(readFileSync(file, 'utf8').trim());
  if (url !== null && /^https?:$/.test(url.protocol) && url.username + url.password === '') return url;
  throw new Error(`${file} does not hold a plain http or https URL. Put the webhook's URL alone in it.`);
}

/** Null once it is posted. `waitMs` is null where another try would end the same way. */
async function post(url, text) {
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify({ text, link_names: false, unfurl_links: false, unfurl_media: false }),
      redirect: 'manual',
      signal: AbortSignal.timeout(TRY_TIMEOUT_MS),
    });
    await response.body?.cancel();
    const { ok, status, headers } = response;
    if (ok) return null;
    if (status < 500 && status !== 408 && status !== 429)
      return { cause: `The chat refused the message with ${status}. Check the webhook's URL.`, waitMs: null };
    return { cause: `The chat answered ${status}.`, waitMs: Number(headers.get('retry-after')) * 1000 || 0 };
  } catch (error) {
    return { cause: `The chat was not reached (${error.cause?.code ?? error.name}).`, waitMs: 0 };
  }
}

async function main() {
  const lines = linesFor(await json(process.stdin));
  if (lines === null) return;
  const url = readUrl(process.argv[2]);
  for (let tries = 0; ; tries += 1) {
    const trouble = await post(url, lines.join('\n'));
    if (trouble === null) return;
    const { cause, waitMs } = trouble;
    if (waitMs === null || waitMs > LONGEST_GAP_MS || tries === GAPS_MS.length) throw new Error(cause);
    await delay(Math.max(waitMs, GAPS_MS[tries]));
  }
}

await main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
