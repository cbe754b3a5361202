import { useEffect, useRef, useState } from 'preact/hooks';
import { useVisible } from '../feed.ts';
import { askLines } from './requests.ts';
import { hasRoom, joined, type LogWindow, lastOf, nextLine, STEP_LINES, windowOf } from './window.ts';

const POLL_MS = 1000;
const LINES_ABOVE = 50;
/** So few always fit in one answer, and so reach the lines that are held. */
const LINES_BACK = 100;

/** Where the reader asked to go. Each request is a new object, so that asking twice goes there twice. */
export interface Goal {
  readonly line: number | 'end';
  /** If the line is in view already, nothing moves. */
  readonly ifHidden?: boolean;
}

export interface Held {
  readonly window: LogWindow;
  /** The one that the window was opened for. */
  readonly goal: Goal;
  /** The reader was at the log's end when these lines came. */
  readonly follows: boolean;
}

export interface LogHandle {
  readonly held: Held | null;
  readonly problem: string | null;
  /** The reader is near an edge of the window, or at the log's very end. */
  readonly onScroll: (at: { nearTop: boolean; nearBottom: boolean; atEnd: boolean }) => void;
}

/** Holds a few thousand lines around the reader, whatever the log's size. A lost connection takes none away. */
export function useWindow(run: string, goal: Goal | null): LogHandle {
  const [held, setHeld] = useState<Held | null>(null);
  const [problem, setProblem] = useState<string | null>(null);
  const asking = useRef<object | null>(null);
  const following = useRef(false);
  const visible = useVisible();

  async function load(line: number | null, count: number, to: Goal): Promise<void> {
    const request = {};
    asking.current = request;
    const answer = await askLines(run, line, count);
    if (asking.current !== request) return;
    asking.current = null;
    setProblem('problem' in answer ? answer.problem : null);
    if ('value' in answer) {
      const [got, follows] = [windowOf(answer.value), following.current];
      setHeld((old) => ({ window: old ? joined(old.window, got) : got, goal: to, follows }));
    }
  }

  function open(to: Goal): void {
    following.current = to.line === 'end';
    const first = to.line === 'end' ? null : Math.max(1, to.line - LINES_ABOVE);
    void load(first, STEP_LINES, to);
  }

  const isSettled = held !== null && held.goal === goal;
  function extend(line: number | null, count = STEP_LINES): void {
    if (isSettled && !asking.current) void load(line, count, held.goal);
  }

  function poll(): void {
    if (!goal || asking.current) return;
    // A run is announced a moment before its log exists.
    if (!isSettled) return open(goal);
    const { window } = held;
    if (!window.running && problem === null) return;
    extend(nextLine(window, following.current), following.current || hasRoom(window) ? STEP_LINES : 1);
  }

  const latestPoll = useRef(poll);
  latestPoll.current = poll;
  useEffect(() => {
    const timer = visible ? setInterval(() => latestPoll.current(), POLL_MS) : undefined;
    return () => clearInterval(timer);
  }, [visible]);
  useEffect(() => {
    if (goal) open(goal);
  }, [goal]);

  return {
    held,
    problem,
    onScroll({ nearTop, nearBottom, atEnd }) {
      if (!isSettled) return;
      const { window } = held;
      const hasMore = lastOf(window) < window.total;
      following.current = atEnd && (following.current || !hasMore);
      if (problem !== null) return;
      if (nearBottom && hasMore) extend(nextLine(window, following.current));
      else if (nearTop && window.first > 1) {
        const count = Math.min(window.first - 1, LINES_BACK);
        extend(window.first - count, count);
      }
    },
  };
}
