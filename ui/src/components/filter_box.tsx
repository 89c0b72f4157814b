// A field for the filter language, which completes keys and values.
import './filter_box.css';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useRanged } from '../api/hooks';
import { pastedTraceId, quoteValue, regexKeys, type Typing, typingAt } from '../lib/filter';
import { useDebounced } from '../lib/hooks';
import { href, navigate, param, type Params, setParams } from '../lib/router';
import { Button } from './button';
import { Icon } from './icon';

const SUGGESTIONS_MAX = 12;
const TYPING_PAUSE_MS = 120;
/** Keys whose values are not worth listing. */
const OPEN_ENDED = /^(any|body|duration|trace_id|span_id|parent_span_id)$/;

interface FilterBoxProps {
  /** Whose keys and values to offer. */
  source: 'logs' | 'spans' | 'metrics' | 'issues';
  /** Further parameters for those requests, such as a metric's `name`. */
  scope?: Params;
  placeholder?: string;
  /** Without these two, the filter is the `q` of the URL, and a pasted trace id opens its trace. */
  value?: string;
  /** Runs on Enter; if `value` is given, also when the focus leaves. */
  onChange?: (filter: string) => void;
}

function useSuggestions(source: FilterBoxProps['source'], scope: Params | undefined, typing: Typing | undefined) {
  const [isWanted, setWanted] = useState(false);
  if (typing && !isWanted) setWanted(true);
  const keys = useRanged(isWanted ? `${source}/keys` : null, scope).data?.keys ?? [];
  const isListable =
    keys.some(({ key }) => key === typing?.key?.replace(/^(attr|resource)\./, '') || key === typing?.key) &&
    !OPEN_ENDED.test(typing?.key ?? '');
  const asked = JSON.stringify([typing?.key, typing?.typed]);
  const isSettled = useDebounced(asked, TYPING_PAUSE_MS) === asked;
  const values = useRanged(isListable && isSettled ? `${source}/values` : null, {
    ...scope,
    key: typing?.key,
    contains: typing?.typed,
    limit: SUGGESTIONS_MAX,
  });

  if (!typing) return [];
  if (typing.key !== undefined) {
    return values.state === 'ready' && !values.stale
      ? values.data.values.map((value) => ({ text: value, note: '', insert: `${quoteValue(value)} ` }))
      : [];
  }
  const place = (key: string) => key.toLowerCase().indexOf(typing.typed.toLowerCase());
  const tests = regexKeys(
    typing.typed,
    keys.map(({ key }) => key),
  ).map((key) => ({ key, type: 'regex' }));
  const fitting = [...keys, ...tests]
    .filter(({ key }) => place(key) >= 0)
    .sort((a, b) => Math.sign(place(a.key)) - Math.sign(place(b.key)));
  return fitting.slice(0, SUGGESTIONS_MAX).map(({ key, type }) => ({ text: key, note: type, insert: `${key}:` }));
}

function filterPage(filter: string) {
  const traceId = pastedTraceId(filter);
  if (traceId) navigate(href(`/traces/${traceId}`));
  else setParams({ q: filter });
}

export function FilterBox({ source, scope, placeholder = 'Filter', value = param('q'), onChange }: FilterBoxProps) {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [draft, setDraft] = useState(value);
  const [caret, setCaret] = useState<number>();
  const [chosen, setChosen] = useState(-1);
  useLayoutEffect(() => setDraft(value), [value]);

  const typing = caret === undefined ? undefined : typingAt(draft, caret);
  const suggestions = useSuggestions(source, scope, typing);

  const readInput = () => {
    setDraft(input.current?.value ?? '');
    setCaret(input.current?.selectionStart ?? undefined);
    setChosen(-1);
  };
  const submit = (filter: string) => {
    setDraft(filter);
    setCaret(undefined);
    (onChange ?? filterPage)(filter.trim());
  };
  const accept = (insert: string) => {
    if (!typing || !input.current) return;
    input.current.setRangeText(insert, typing.start, typing.end, 'end');
    if (typing.key === undefined) readInput();
    else submit(input.current.value);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const picked = suggestions[event.key === 'Tab' && typing?.typed ? Math.max(chosen, 0) : chosen];
    if (event.isComposing) return;
    if (event.key === 'ArrowDown' && !typing) readInput();
    else if (event.key === 'ArrowDown') setChosen(chosen + 1 < suggestions.length ? chosen + 1 : -1);
    else if (event.key === 'ArrowUp') setChosen(chosen < 0 ? suggestions.length - 1 : chosen - 1);
    else if ((event.key === 'Enter' || (event.key === 'Tab' && !event.shiftKey)) && picked) accept(picked.insert);
    else if (event.key === 'Enter') submit(draft);
    else if (event.key === 'Escape' && suggestions.length > 0) setCaret(undefined);
    else if (event.key === 'Escape' && !onChange) input.current?.blur();
    else return;
    event.preventDefault();
  };
  const onPaste = (event: ClipboardEvent) => {
    const text = event.clipboardData?.getData('text') ?? '';
    if (onChange || draft.trim() || !pastedTraceId(text)) return;
    event.preventDefault();
    filterPage(text);
  };

  return (
    <div class="filter-box">
      <Icon name="search" />
      <input
        ref={input}
        class="input"
        type="text"
        role="combobox"
        aria-label="Filter"
        aria-controls={id}
        aria-expanded={suggestions.length > 0}
        aria-activedescendant={suggestions[chosen] && `${id}-${chosen}`}
        autocomplete="off"
        autocapitalize="off"
        enterkeyhint="search"
        spellcheck={false}
        placeholder={placeholder}
        value={draft}
        onInput={readInput}
        onClick={readInput}
        onKeyUp={(event) => /^(ArrowLeft|ArrowRight|Home|End)$/.test(event.key) && readInput()}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
        onBlur={() => (onChange && draft.trim() !== value ? submit(draft) : setCaret(undefined))}
      />
      {draft && <Button variant="quiet" small icon="close" label="Clear the filter" onClick={() => submit('')} />}
      <ul
        id={id}
        class="suggestions"
        role="listbox"
        hidden={suggestions.length === 0}
        onMouseDown={(event) => event.preventDefault()}
      >
        {suggestions.map(({ text, note, insert }, at) => (
          <li key={text} id={`${id}-${at}`} role="option" aria-selected={at === chosen} onClick={() => accept(insert)}>
            <span class="mono truncate">{text || '""'}</span>
            <span class="muted" aria-hidden="true">
              {note}
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}
