import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useId, useState } from 'preact/hooks';
import type { PrId } from '../../domain/ids.ts';
import { hrefOf } from './route.ts';
import { Name } from './text.tsx';
import { amount, duration, label, type Tone, toneOf } from './words.ts';

const CHIPS = { shown: 12, withTitles: 4 };

/** The lane in view, and the server's time. */
export const Place = createContext({ lane: '', nowMs: 0 });

/** The titles of the PRs in view. */
export const Titles = createContext<ReadonlyMap<PrId, string | null>>(new Map());

export function Card(props: {
  title: string;
  note?: string;
  tools?: VNode;
  children: ComponentChildren;
}): VNode {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header class="line">
        <h2 id={id}>{props.title}</h2>
        {props.note && <span class="muted small">{props.note}</span>}
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="part muted">{children}</p>;
}

export function Badge({ state, tone = toneOf(state) }: { state: string; tone?: Tone }): VNode {
  return (
    <span class="badge" data-tone={tone}>
      {state.replace('_', ' ')}
    </span>
  );
}

/** The time since `at`. Only a `stopwatch` keeps its seconds, so that the page stays still. */
export function Age({ at, as = 'ago' }: { at: string; as?: 'ago' | 'age' | 'stopwatch' }): VNode {
  const ms = useContext(Place).nowMs - Date.parse(at);
  const texts = {
    ago: ms < 60_000 ? 'just now' : `${duration(ms, 1)} ago`,
    age: ms < 60_000 ? '<1m' : duration(ms, ms < 3_600_000 ? 1 : 2),
    stopwatch: duration(ms),
  };
  return (
    <time class="muted small end" dateTime={at} title={new Date(at).toLocaleString()}>
      {texts[as]}
    </time>
  );
}

/** When a row should land. */
export function Estimate({ at }: { at: string }): VNode {
  const ms = Date.parse(at) - useContext(Place).nowMs;
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {ms < 60_000 ? 'in under a minute' : `in about ${duration(ms, ms < 3_600_000 ? 1 : 2)}`}
    </time>
  );
}

/** A forge gave the address, and only a web page is linked to. */
export function ForgeLink({ url }: { url: string }): VNode | null {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return null;
  return <a href={url}>Open on {new URL(url).hostname}</a>;
}

/** Those that have nothing to show are left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }): VNode {
  return (
    <dl class="part facts">
      {Object.entries(facts).flatMap(([name, value]) =>
        value ? [<dt key={name}>{name}</dt>, <dd key={`${name}:`}>{value}</dd>] : [],
      )}
    </dl>
  );
}

export function PrLink({ pr, brief = false }: { pr: PrId; brief?: boolean }): VNode {
  const { lane } = useContext(Place);
  const title = useContext(Titles).get(pr) ?? undefined;
  return (
    <a class="name" href={hrefOf({ lane, pr: String(pr) })} title={title}>
      <Name text={label(pr)} />
      {title && !brief && (
        <>
          {' '}
          <Name class="title" text={title} />
        </>
      )}
    </a>
  );
}

export function PrChips({ prs }: { prs: readonly PrId[] }): VNode {
  const [all, setAll] = useState(false);
  return (
    <ul class="chips">
      {(all ? prs : prs.slice(0, CHIPS.shown)).map((pr) => (
        <li key={pr}>
          <PrLink pr={pr} brief={prs.length > CHIPS.withTitles} />
        </li>
      ))}
      {prs.length > CHIPS.shown && (
        <li>
          <button type="button" aria-expanded={all} onClick={() => setAll(!all)}>
            {all ? 'Fewer' : `${amount(prs.length - CHIPS.shown)} more`}
          </button>
        </li>
      )}
    </ul>
  );
}

export function RunLink({ id, pr }: { id: string; pr?: PrId }): VNode {
  const { lane } = useContext(Place);
  return <a href={hrefOf({ lane, pr: pr?.toString(), run: id })}>{id}</a>;
}

/** It keeps the focus when it has nothing to do, which a disabled button would drop. */
export function Action(props: {
  possible: boolean;
  label?: string;
  act: () => void;
  children: string;
}): VNode {
  return (
    <button
      type="button"
      aria-label={props.label}
      title={props.label}
      aria-disabled={!props.possible}
      onClick={() => props.possible && props.act()}
    >
      {props.children}
    </button>
  );
}
