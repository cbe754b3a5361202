import { Component, type ComponentChildren, createRef, type VNode } from 'preact';
import type { Held, LogHandle } from './use-window.ts';

const NEAR_PX = 600;
const GOAL_BELOW_TOP_PX = 60;

interface Props {
  readonly held: Held;
  readonly onScroll: LogHandle['onScroll'];
  readonly searched: string;
  readonly failures: ReadonlySet<number>;
  readonly hrefOf: (line: number) => string;
}

/** The first line in view, and how far it is from the top. */
type Anchor = { line: number; px: number } | 'end' | null;

function marker(searched: string): (text: string) => ComponentChildren {
  if (searched === '') return (text) => text;
  const pattern = new RegExp(`(${searched.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, 'i');
  return (text) =>
    text.split(pattern).map((part, index) => (index % 2 === 0 ? part : <mark key={index}>{part}</mark>));
}

/** A class, since only a class can read the scroll position just before its lines change. */
export class Lines extends Component<Props> {
  readonly #box = createRef<HTMLPreElement>();

  override componentDidMount(): void {
    this.#showGoal();
    this.#report();
    if (this.props.held.goal.ifHidden) this.#box.current?.scrollIntoView({ block: 'nearest' });
  }

  override shouldComponentUpdate({ held, searched, failures }: Props): boolean {
    return held !== this.props.held || searched !== this.props.searched || failures !== this.props.failures;
  }

  // Preact calls this after `render` and before it changes the page.
  override getSnapshotBeforeUpdate({ held }: Props): Anchor {
    const box = this.#box.current;
    if (!box) return null;
    if (this.props.held.follows && isAtEnd(box)) return 'end';
    const rows = [...box.children] as HTMLElement[];
    const index = rows.findIndex((row) => row.offsetTop + row.offsetHeight > box.scrollTop);
    const row = rows[index];
    return row ? { line: held.window.first + index, px: row.offsetTop - box.scrollTop } : null;
  }

  override componentDidUpdate({ held }: Props, _state: unknown, anchor: Anchor): void {
    const { goal } = this.props.held;
    if (anchor === 'end') this.#scrollTo('end', 0);
    else if (anchor) this.#scrollTo(anchor.line, anchor.px);
    if (goal !== held.goal && !(goal.ifHidden && this.#shows(goal.line))) this.#showGoal();
    this.#report();
  }

  #rowAt(line: number | 'end'): HTMLElement | undefined {
    const row = line === 'end' ? undefined : this.#box.current?.children[line - this.props.held.window.first];
    return row instanceof HTMLElement ? row : undefined;
  }

  #shows(line: number | 'end'): boolean {
    const [box, row] = [this.#box.current, this.#rowAt(line)];
    return (
      !!box && !!row && row.offsetTop >= box.scrollTop && row.offsetTop < box.scrollTop + box.clientHeight
    );
  }

  #showGoal(): void {
    this.#scrollTo(this.props.held.goal.line, GOAL_BELOW_TOP_PX);
  }

  #scrollTo(line: number | 'end', px: number): void {
    const [box, row] = [this.#box.current, this.#rowAt(line)];
    if (box) box.scrollTop = row ? row.offsetTop - px : box.scrollHeight;
  }

  #report(): void {
    const box = this.#box.current;
    if (!box) return;
    const below = box.scrollHeight - box.scrollTop - box.clientHeight;
    this.props.onScroll({
      nearTop: box.scrollTop < NEAR_PX,
      nearBottom: below < NEAR_PX,
      atEnd: isAtEnd(box),
    });
  }

  override render(): VNode {
    const { held, searched, failures, hrefOf } = this.props;
    const { first, lines, total } = held.window;
    const marked = marker(searched);
    return (
      <pre
        ref={this.#box}
        class="output log"
        role="group"
        aria-label="Output"
        tabIndex={0}
        style={{ '--digits': String(total).length }}
        onScroll={() => this.#report()}
      >
        {lines.map((text, index) => {
          const line = first + index;
          return (
            <span
              key={line}
              class={failures.has(line) ? 'failure' : undefined}
              aria-current={line === held.goal.line || undefined}
            >
              <a href={hrefOf(line)} aria-label={`Line ${line}`} data-line={line} tabIndex={-1} />
              {marked(`${text}\n`)}
            </span>
          );
        })}
      </pre>
    );
  }
}

function isAtEnd({ scrollTop, clientHeight, scrollHeight }: HTMLElement): boolean {
  return scrollTop + clientHeight >= scrollHeight - 4;
}
