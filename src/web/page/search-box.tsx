import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';

const TYPING_MS = 150;

interface Props {
  readonly id?: string;
  readonly label: string;
  readonly placeholder: string;
  readonly maxLength: number;
  /** The search in effect, where something else can change it. */
  readonly value?: string;
  readonly onSearch: (text: string) => void;
  readonly onEnter?: (direction: 1 | -1) => void;
}

/** The field owns its text. If a render set it, letters typed since the last search would be lost. */
export function SearchBox({
  id,
  label,
  placeholder,
  maxLength,
  value = '',
  onSearch,
  onEnter,
}: Props): VNode {
  const field = useRef<HTMLInputElement>(null);
  const searched = useRef('');
  const timer = useRef<number | undefined>(undefined);
  useLayoutEffect(() => {
    if (field.current && value !== searched.current) field.current.value = searched.current = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function search(text: string): void {
    clearTimeout(timer.current);
    searched.current = text;
    onSearch(text);
  }
  return (
    <input
      {...{ id, placeholder, maxLength }}
      ref={field}
      class="find end"
      type="search"
      dir="auto"
      aria-label={label}
      autocomplete="off"
      spellcheck={false}
      onInput={({ currentTarget }) => {
        clearTimeout(timer.current);
        timer.current = setTimeout(() => search(currentTarget.value), TYPING_MS);
      }}
      onKeyDown={({ key, shiftKey, currentTarget }) => {
        if (key !== 'Enter') return;
        if (currentTarget.value === searched.current) onEnter?.(shiftKey ? -1 : 1);
        else search(currentTarget.value);
      }}
    />
  );
}
