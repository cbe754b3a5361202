import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { RowEvent } from '../wire.ts';
import { Card, Facts, ForgeLink, PrChips } from './pieces.tsx';
import { Plain } from './text.tsx';
import { amount, counted, listed } from './words.ts';

export function TestList({ tests, total }: { tests: readonly string[]; total: number }): VNode {
  return (
    <ul class="tests" tabIndex={0} aria-label="Failing tests">
      {tests.map((test) => (
        <li key={test}>
          <code>
            <Plain text={test} />
          </code>
        </li>
      ))}
      {total > tests.length && <li class="muted small">and {amount(total - tests.length)} more</li>}
    </ul>
  );
}

/** The id `gate` stands in where the output names no test. */
export function namesTests(tests: readonly string[]): boolean {
  return tests.length > 0 && tests.join() !== 'gate';
}

/** It outlives the log. `atEnd`: it is the log's tail, so the cause is at its end. */
export function Excerpt({ text, atEnd }: { text: string; atEnd: boolean }): VNode {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, atEnd ? box.current.scrollHeight : 0), [text]);
  return (
    <div class="part">
      <pre ref={box} class="output excerpt" role="group" aria-label="Excerpt" tabIndex={0}>
        {text}
      </pre>
    </div>
  );
}

export function Failure({ event }: { event: Extract<RowEvent, { type: 'failed' }> }): VNode {
  const { tests, tests_total: total, base, other_tests: others = [], packages = [] } = event;
  const {
    excerpt,
    failure_excerpt: shown = excerpt,
    tested_with: company = [],
    conflicts_with: rivals = [],
  } = event;
  const facts = {
    Gate: event.gate && <Plain text={event.gate} />,
    'Failing tests': namesTests(tests) && <TestList tests={tests} total={total} />,
    'Not given to the gate': event.missing_inputs && <Plain text={listed(event.missing_inputs)} />,
    Packages: packages.length > 0 && <Plain text={listed(packages)} />,
    'Fails with': event.fails_with !== undefined && <PrChips prs={[event.fails_with]} />,
    'Conflicting paths': event.paths.length > 0 && <Plain text={listed(event.paths)} />,
    'Conflicts with': rivals.length > 0 && <PrChips prs={rivals} />,
    [event.run_id ? 'Tested on' : 'Merged onto']: base && (
      <>
        the base at <code>{base}</code>
      </>
    ),
    'Tested with': event.run_id && (company.length > 0 ? <PrChips prs={company} /> : 'no other PR'),
    'Failed only at times': others.length > 0 && <Plain text={listed(others)} />,
    'Failing check': event.url && <ForgeLink url={event.url} />,
  };
  return (
    <Card title="Failure" note={namesTests(tests) ? counted(total, 'test') : undefined}>
      {shown && <Excerpt text={shown} atEnd={shown === excerpt} />}
      <Facts facts={facts} />
    </Card>
  );
}
