import { Fragment, type RefObject, type VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Sections } from '../wire.ts';
import { useFeed } from './feed.ts';
import { LaneView } from './lane/lane-view.tsx';
import { Notices } from './notices.tsx';
import { Place } from './pieces.tsx';
import { Name } from './text.tsx';
import { hrefOf, type Route, subjectOf } from './route.ts';
import { RowView } from './row-view.tsx';
import { RunView } from './run-view.tsx';
import { TopBar } from './top-bar.tsx';
import { useTrail, type Visit } from './trail.ts';

function useNowMs(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** Null until its data has come. */
function viewOf(route: Route, sections: Partial<Sections>): VNode | null {
  const { overview, lane, chart, queue, history, row, run } = sections;
  if (lane === null) {
    return (
      <>
        <h1>No such lane</h1>
        <p>
          No lane is named <Name text={route.lane ?? ''} />. Choose one above.
        </p>
      </>
    );
  }
  if (lane && route.run && run !== undefined) return <RunView id={route.run} run={run} route={route} />;
  if (lane && route.pr && row !== undefined) return <RowView written={route.pr} row={row} lane={lane} />;
  if (lane && overview && chart && queue && history)
    return <LaneView {...{ route, overview, lane, chart, queue, history }} />;
  return null;
}

/** A new view is read from its top, as a new page would be. One that is returned to is as it was left. */
function useArrival({ route, left }: Visit, isReady: boolean): RefObject<HTMLElement> {
  const main = useRef<HTMLElement>(null);
  const subject = subjectOf(route);
  const shown = useRef(subject);
  useLayoutEffect(() => {
    if (shown.current === subject || !isReady) return;
    shown.current = subject;
    const links = [...(main.current?.querySelectorAll('a') ?? [])];
    scrollTo(0, left?.scrollY ?? 0);
    const followed = links.find((link) => left && link.hash === hrefOf(left.to) && isInView(link));
    (followed ?? main.current)?.focus({ preventScroll: true });
  }, [subject, isReady]);
  return main;
}

function isInView(element: Element): boolean {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

export function App(): VNode {
  const [visit, ...earlier] = useTrail();
  const { route } = visit;
  const { sections, link, skewMs } = useFeed(route);
  const nowMs = useNowMs() + skewMs;
  const firstLane = sections.overview?.lanes[0]?.name ?? '';
  const lane = route.lane ?? firstLane;

  const alert = sections.lane?.alerts.length ? 'Alert' : '';
  const title = [alert, route.run ?? route.pr, lane, 'merge-lane'].filter(Boolean).join(' · ');
  useEffect(() => {
    document.title = title;
  }, [title]);

  const view = viewOf(route, sections);
  const main = useArrival(visit, view !== null);
  const parent = { lane, pr: route.run && route.pr };
  const back = earlier.find(
    (each) => subjectOf({ ...each.route, lane: each.route.lane ?? firstLane }) === subjectOf(parent),
  );

  return (
    <Place.Provider value={{ lane, nowMs }}>
      <TopBar
        overview={sections.overview}
        current={lane}
        link={link}
        canSearch={sections.queue !== undefined}
      />
      <main ref={main} tabIndex={-1}>
        {(route.pr || route.run) && (
          <a href={hrefOf(back?.route ?? parent)}>
            <span aria-hidden="true">← </span>
            Back to <Name text={parent.pr || lane} />
          </a>
        )}
        <Notices lane={sections.lane ?? null} lost={link === 'lost'} />
        <Fragment key={subjectOf(route)}>{view ?? <h1 class="unseen">Loading</h1>}</Fragment>
      </main>
    </Place.Provider>
  );
}
