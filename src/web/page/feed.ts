import { useEffect, useState } from 'preact/hooks';
import type { Sections } from '../wire.ts';
import { queryOf, type Route, subjectOf } from './route.ts';

const NAMES = ['chart', 'overview', 'lane', 'queue', 'history', 'row', 'run'] as const;
const RETRY_MS = { first: 1000, longest: 10_000 };
/** Three heartbeats. A connection can die without a word, as when a laptop sleeps. */
const SILENCE_MS = 45_000;

export type Link = 'connecting' | 'live' | 'lost';

export interface Feed {
  readonly sections: Partial<Sections>;
  readonly link: Link;
  /** How far the server's clock is ahead of this one. */
  readonly skewMs: number;
}

/** Follows the server until the returned function is called, and connects again after any failure. */
function follow(
  query: string,
  onNews: (sections: Partial<Sections>) => void,
  onLost: () => void,
): () => void {
  let source: EventSource | undefined;
  let timer: number | undefined;
  let retryMs = RETRY_MS.first;

  function stop(): void {
    clearTimeout(timer);
    source?.close();
  }
  function lose(): void {
    stop();
    onLost();
    timer = setTimeout(open, retryMs);
    retryMs = Math.min(retryMs * 2, RETRY_MS.longest);
  }
  function open(): void {
    timer = setTimeout(lose, SILENCE_MS);
    source = new EventSource(`live?${query}`);
    source.addEventListener('error', lose);
    for (const name of ['clock', ...NAMES]) {
      source.addEventListener(name, ({ data }: MessageEvent<string>) => {
        clearTimeout(timer);
        timer = setTimeout(lose, SILENCE_MS);
        retryMs = RETRY_MS.first;
        onNews({ [name]: JSON.parse(data) });
      });
    }
  }
  open();
  return stop;
}

export function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return visible;
}

/** What is known of this route. A hidden tab lets go of its connection, since a browser allows only six. */
export function useFeed(route: Route): Feed {
  const [query, subject, visible] = [queryOf({ ...route, line: undefined }), subjectOf(route), useVisible()];
  const [feed, setFeed] = useState<Feed & { subject: string }>({
    sections: {},
    link: 'connecting',
    skewMs: 0,
    subject,
  });
  const stillTrue = (old: typeof feed): Partial<Sections> =>
    old.subject === subject ? old.sections : { overview: old.sections.overview };

  useEffect(() => {
    if (!visible) return undefined;
    const onNews = (news: Partial<Sections>): void =>
      setFeed((old) => ({
        subject,
        link: 'live',
        sections: { ...stillTrue(old), ...news },
        skewMs: news.clock === undefined ? old.skewMs : news.clock - Date.now(),
      }));
    return follow(query, onNews, () => setFeed((old) => ({ ...old, link: 'lost' })));
  }, [query, visible]);
  return { ...feed, sections: stillTrue(feed) };
}
