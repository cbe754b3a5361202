import { useEffect, useState } from 'preact/hooks';
import { currentRoute, type Route, subjectOf } from './route.ts';

const MOST_VISITS = 20;

export interface Visit {
  readonly route: Route;
  /** Where the reader was when they left it, and where they went. */
  readonly left: { readonly scrollY: number; readonly to: Route } | null;
}

/** The present view, and those that led to it. */
export type Trail = readonly [Visit, ...Visit[]];

/** Coming to a view that is on the trail is going back to it, whether by the browser's button or by a link. */
function after([present, ...earlier]: Trail, route: Route, scrollY: number): Trail {
  const isSame = (visit: Visit): boolean => subjectOf(visit.route) === subjectOf(route);
  if (isSame(present)) return [{ ...present, route }, ...earlier];
  const at = earlier.findIndex(isSame);
  if (at !== -1) return [{ route, left: earlier[at]?.left ?? null }, ...earlier.slice(at + 1)];
  return [
    { route, left: null },
    { ...present, left: { scrollY, to: route } },
    ...earlier.slice(0, MOST_VISITS),
  ];
}

export function useTrail(): Trail {
  const [trail, setTrail] = useState<Trail>([{ route: currentRoute(), left: null }]);
  useEffect(() => {
    // The browser would restore the place before the view has its data.
    history.scrollRestoration = 'manual';
    const update = (): void => setTrail((old) => after(old, currentRoute(), scrollY));
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return trail;
}
