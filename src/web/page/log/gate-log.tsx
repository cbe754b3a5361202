import type { ComponentChildren, VNode } from 'preact';
import { useContext, useEffect, useMemo, useState } from 'preact/hooks';
import type { PrId } from '../../../domain/ids.ts';
import type { LogMatches } from '../../../domain/log-views.ts';
import type { RunDetail } from '../../wire.ts';
import { Action, Card, Empty, Place } from '../pieces.tsx';
import { hrefOf } from '../route.ts';
import { SearchBox } from '../search-box.tsx';
import { Sentence } from '../text.tsx';
import { counted } from '../words.ts';
import { Lines } from './lines.tsx';
import { type Answer, askFailures, askMatches } from './requests.ts';
import { Stepper, stepFrom } from './stepper.tsx';
import { type Goal, useWindow } from './use-window.ts';

const NONE: readonly number[] = [];

/** The lines of the failures. Null while they are being looked for. */
function useFailures(run: string, result: RunDetail['result'] | undefined): readonly number[] | null {
  const [lines, setLines] = useState<readonly number[] | null>(null);
  const mayHaveAny = result === 'red' || result === 'running';
  useEffect(() => {
    const leaving = new AbortController();
    const load = async (): Promise<void> => {
      const answer = await askFailures(run, leaving.signal);
      if (!leaving.signal.aborted) setLines('value' in answer ? answer.value.map(({ line }) => line) : NONE);
    };
    if (mayHaveAny) void load();
    return () => leaving.abort();
  }, [result]);
  return mayHaveAny ? lines : NONE;
}

/** Null while there is no answer to this very search. */
function useMatches(
  run: string,
  search: { text: string },
  onFound: (line: number | undefined) => void,
): Answer<LogMatches> | null {
  const [found, setFound] = useState<{ search: object; answer: Answer<LogMatches> } | null>(null);
  useEffect(() => {
    const leaving = new AbortController();
    const load = async (): Promise<void> => {
      const answer = await askMatches(run, search.text, leaving.signal);
      if (leaving.signal.aborted) return;
      setFound({ search, answer });
      if ('value' in answer) onFound(answer.value.lines[0]);
    };
    if (search.text !== '') void load();
    return () => leaving.abort();
  }, [search]);
  return found?.search === search ? found.answer : null;
}

interface Props {
  readonly runId: string;
  readonly result: RunDetail['result'] | undefined;
  /** The PR that the reader came from. */
  readonly pr: PrId | undefined;
  /** The line that the address names. */
  readonly line?: number | undefined;
  /** Shown once the log itself has been removed. */
  readonly children?: ComponentChildren;
}

/** Opens at the line that was linked to, else at the first failure, else at the end. */
export function GateLog({ runId, result, pr, line, children }: Props): VNode {
  const { lane } = useContext(Place);
  const [goal, setGoal] = useState<Goal | null>(null);
  function go(to: Goal['line'] | undefined): void {
    if (to !== undefined) setGoal({ line: to });
  }
  const [search, setSearch] = useState({ text: '' });
  const matches = useMatches(runId, search, go);
  const failures = useFailures(runId, result);
  const failureSet = useMemo(() => new Set(failures), [failures]);
  const { held, problem, onScroll } = useWindow(runId, goal);

  useEffect(() => {
    if (line !== undefined) setGoal({ line, ifHidden: true });
  }, [line]);
  useEffect(() => {
    if (goal !== null || line !== undefined) return;
    if (result !== 'red') go('end');
    else if (failures !== null) go(failures[0] ?? 'end');
  }, [failures]);

  const current = typeof goal?.line === 'number' ? goal.line : 0;
  const found = matches && 'value' in matches ? matches.value : null;
  const trouble = (matches && 'problem' in matches && matches.problem) || problem;
  const { total = 0, running = false } = held?.window ?? {};
  const note = [runId, held && counted(total, 'line'), running && 'still running'].filter(Boolean).join(', ');
  const ends = (
    <span class="line end">
      <Action possible={total > 0} act={() => go(1)}>
        Start
      </Action>
      <Action possible={total > 0} act={() => go('end')}>
        End
      </Action>
    </span>
  );
  return (
    <Card title="Gate log" note={note} tools={ends}>
      {held && total > 0 && (
        <div class="part stack">
          <div class="line">
            {failures && failures.length > 0 && (
              <Stepper nouns={['failure', 'failures']} lines={failures} current={current} go={go} />
            )}
            <SearchBox
              label="Search the log"
              placeholder="Search the log"
              maxLength={200}
              onSearch={(text) => setSearch({ text })}
              onEnter={(direction) => {
                // A live log may have new matches.
                if (found && (found.lines.length > 0 || !running))
                  go(stepFrom(found.lines, current, direction));
                else setSearch({ ...search });
              }}
            />
            {found && <Stepper nouns={['match', 'matches']} {...found} current={current} go={go} />}
            {search.text !== '' && !matches && <span class="muted small">Searching…</span>}
          </div>
          <Lines
            held={held}
            onScroll={onScroll}
            searched={search.text}
            failures={failureSet}
            hrefOf={(at) => hrefOf({ lane, pr: pr?.toString(), run: runId, line: String(at) })}
          />
        </div>
      )}
      {held && total === 0 && <Empty>The gate has printed nothing.</Empty>}
      {!goal && <Empty>Looking for the first failure…</Empty>}
      {trouble && (
        <Empty>
          <Sentence text={trouble} />
        </Empty>
      )}
      {problem && !held && children}
    </Card>
  );
}
