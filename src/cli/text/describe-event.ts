import type { EventOf, LaneEvent } from '../../domain/events.ts';
import { prName, shortSha } from '../../domain/ids.ts';
import { gateLabel, inGate } from '../../domain/inputs.ts';
import { missingInputsAdvice } from '../../domain/missing-inputs.ts';
import { howResolved, type Resolution } from '../../domain/resolution.ts';
import { asSentence, firstOf } from '../../domain/sentences.ts';
import { namesTests } from '../../domain/verdicts.ts';
import { type Colours, NO_COLOURS } from './colours.ts';
import { formatDuration, listed, prList, prsOrBase } from './phrases.ts';
import { safeLine } from './safe-text.ts';

type Tone = 'green' | 'red' | 'yellow' | 'dim' | 'cyan';

const GATE_TONES = { green: 'green', red: 'red', error: 'yellow', cancelled: 'dim' } as const;
const LABEL_WIDTH = 'tree mismatch'.length;

/** Why a row failed, without its name. */
export function describeFailure(event: EventOf<'failed'>): string {
  if (event.kind === 'tests') {
    const what = namesTests(event.tests)
      ? `breaks ${listed(event.tests, event.tests_total)}${inGate(event.gate)}`
      : `fails ${gateLabel(event.gate)}`;
    return event.fails_with === undefined ? what : `${what}, together with ${prList([event.fails_with])}`;
  }
  if (event.kind !== 'conflict' || event.paths.length === 0) return safeLine(event.reason);
  const others = event.conflicts_with?.length ? ` with ${prList(event.conflicts_with)}` : '';
  const [why] = event.excerpt.split('\n');
  const advice = `${why ? ` (${why})` : ''}${event.remedy ? `; ${event.remedy}` : ''}`;
  return safeLine(`conflicts${others} in ${listed(event.paths)}${advice}`);
}

export function describeResolutions(resolutions: readonly Resolution[]): string {
  return safeLine(resolutions.map((one) => `${listed(one.paths)}, ${howResolved(one)}`).join('; '));
}

function describeRun(event: EventOf<'gate' | 'probe'>, tests: string): string {
  const subject = prsOrBase(event.prs) + inGate(event.gate);
  const detail = event.reason ?? tests;
  return `${subject} (${event.run_id}, ${formatDuration(event.duration_ms)})${detail ? `: ${detail}` : ''}`;
}

function parts(event: LaneEvent): [label: string, tone: Tone, text: string] {
  switch (event.type) {
    case 'queued':
    case 'dequeued':
      return [event.type, 'dim', `${prName(event.pr)} at ${shortSha(event.head_sha)}`];
    case 'superseded': {
      const move = `from ${shortSha(event.head_sha)} to ${shortSha(event.current_sha)}`;
      return [event.type, 'yellow', `${prName(event.pr)}: its head moved ${move}`];
    }
    case 'closed':
    case 'not_ready':
    case 'ignored':
      return [event.type, 'yellow', `${prName(event.pr)}: ${event.reason}`];
    case 'command': {
      const text = `${prName(event.pr)}: ${event.text}, by ${event.by}`;
      return event.accepted
        ? [event.type, 'dim', text]
        : [event.type, 'yellow', `${text}, was refused: ${event.reason}`];
    }
    case 'candidate': {
      const rows = event.prs.length === 0 ? 'nothing' : prList(event.prs);
      return [event.type, 'cyan', `${rows} on ${shortSha(event.base)}`];
    }
    case 'gate':
      return [
        `gate ${event.result}`,
        GATE_TONES[event.result],
        describeRun(event, namesTests(event.tests) ? listed(event.tests, event.tests_total) : ''),
      ];
    case 'probe':
      return [`probe ${event.result}`, GATE_TONES[event.result], describeRun(event, listed(event.tests))];
    case 'flake': {
      const origin =
        event.came_in_with === undefined ? '' : `; it came in with ${prName(event.came_in_with)}`;
      return [
        event.type,
        'yellow',
        `${namesTests([event.test]) ? event.test + inGate(event.gate) : gateLabel(event.gate)} failed, then passed with the same PRs${origin}`,
      ];
    }
    case 'failed':
      return [event.type, 'red', `${prName(event.pr)}: ${describeFailure(event)}`];
    case 'resolved':
      return [event.type, 'cyan', `${prName(event.pr)}: ${describeResolutions(event.how)}`];
    case 'requeue':
      return [event.type, 'yellow', `${prList(event.prs)}: ${event.reason}`];
    case 'merged':
      return [event.type, 'green', `${prName(event.pr)} as ${shortSha(event.commit)}`];
    case 'certified':
      return [event.type, 'green', `the branch is at ${shortSha(event.commit)}, whose tree passed`];
    case 'tree_mismatch':
      return [event.type, 'red', `expected ${shortSha(event.expected)}, found ${shortSha(event.actual)}`];
    case 'develop_red': {
      const what = namesTests(event.tests)
        ? listed(event.tests, event.tests_total) + inGate(event.gate)
        : gateLabel(event.gate);
      const advice = event.missing_inputs ? `. ${missingInputsAdvice(event.gate, event.missing_inputs)}` : '';
      return ['base red', 'red', `the branch itself fails ${what}${advice}`];
    }
    case 'develop_green':
      return ['base green', 'green', `the branch passes again${inGate(event.gate)}`];
    case 'blocked':
      return [event.type, 'red', `${event.cause}: ${asSentence(event.reason)} ${event.remedy}`];
    case 'unblocked':
      return [event.type, 'green', `the ${event.cause} fault has cleared`];
    case 'stalled':
      return [event.type, 'red', `${asSentence(event.reason)} ${event.remedy}`];
    case 'unstalled':
      return [event.type, 'green', 'the lane is no longer stalled'];
    case 'paused':
    case 'resumed':
      return [event.type, 'yellow', event.reason];
    case 'reloaded':
      return [event.type, 'yellow', firstOf(8, event.changed)];
    case 'outcome':
      return [event.type, 'dim', event.summary];
    default:
      // A newer daemon may have events that this version has not heard of.
      return [(event as { type: string }).type, 'dim', ''];
  }
}

/** One line, safe for a terminal: a label in a column of its own, then what happened. */
export function describeEvent(event: LaneEvent, colours: Colours = NO_COLOURS): string {
  const [label, tone, text] = parts(event);
  const shown = safeLine(label).replace('_', ' ');
  const gap = ' '.repeat(Math.max(0, LABEL_WIDTH - shown.length) + 1);
  return (colours[tone](shown) + gap + safeLine(text)).trimEnd();
}
