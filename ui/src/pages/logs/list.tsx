// The list of lines, from a search or live, with the chosen line beside it.
import type { ComponentChildren, ComponentProps } from 'preact';
import { useState } from 'preact/hooks';
import { useApi } from '../../api/hooks';
import { type Paged, useFeed } from '../../api/lists';
import type { Log } from '../../api/types';
import { LinkButton } from '../../components/button';
import { NothingFound } from '../../components/search';
import { Empty, Failed, Loading, More, Newer, Notice, View } from '../../components/states';
import { ServiceName, Time } from '../../components/text';
import { VirtualList } from '../../components/virtual_list';
import { withTerm } from '../../lib/filter';
import { largest, plural } from '../../lib/format';
import { useIsPhone } from '../../lib/hooks';
import { traceHref } from '../../lib/links';
import { rangeParams } from '../../lib/range';
import { fieldOf, severityOf, valueText } from '../../lib/records';
import { hrefWith, param, setParams } from '../../lib/router';
import { nanosToMs } from '../../lib/time';
import { chosenColumns, columnButton } from './columns';
import { ContextDialog } from './context';
import { useExported } from './export';
import { Level, LogInspector, RowBody, rowText } from './parts';
import { useTail } from './tail';

const PAGE_LINES = 200;
const ROW_PX = 26;
const PHONE_ROW_PX = 48;
const COLUMN_CHARACTERS = { least: 6, most: 32 };

/** Going from line to line is one step for the back button. */
const select = (line: string | null) =>
  setParams({ line, around: null }, { replace: param('line') !== '' && line !== null });

/** Wide enough for the values of the first page. */
function columnWidth(logs: readonly Log[], key: string) {
  const lengths = logs.slice(0, PAGE_LINES).map((log) => valueText(fieldOf(log, key)).length);
  return `${Math.min(largest([COLUMN_CHARACTERS.least, key.length, ...lengths]), COLUMN_CHARACTERS.most) + 2}ch`;
}

function Rows({
  logs,
  ...list
}: { logs: readonly Log[] } & Pick<ComponentProps<typeof VirtualList>, 'onNearEnd' | 'onScroll' | 'footer'>) {
  const columns = chosenColumns().map((key) => ({ key, style: { width: columnWidth(logs, key) } }));
  const line = param('line');
  const header = (
    <div class="log-row log-head">
      <span class="log-time">Time</span>
      <span class="level">Level</span>
      {columns.map(({ key, style }) => (
        <span key={key} class="log-cell" style={style}>
          {key === 'service' ? 'Service' : key}
        </span>
      ))}
      <span class="log-text">Message</span>
    </div>
  );
  const row = (log?: Log) =>
    log && (
      <div
        key={log.position}
        class={`log-row level-${severityOf(log)}`}
        role="option"
        aria-selected={log.position === line}
        onClick={() => select(log.position === line ? null : log.position)}
      >
        <span class="log-time">
          <Time time={nanosToMs(log.time_unix_nano)} precision="milliseconds" />
        </span>
        <Level log={log} />
        {columns.map(({ key, style }) => (
          <span key={key} class="log-cell" style={style}>
            {key === 'service' ? (
              <ServiceName name={log.service} resource={log.resource} />
            ) : (
              rowText(valueText(fieldOf(log, key)))
            )}
          </span>
        ))}
        <span class="log-text mono">
          <RowBody log={log} />
        </span>
      </div>
    );
  return (
    <VirtualList
      label="Log lines"
      role="listbox"
      count={logs.length}
      rowHeight={useIsPhone() ? PHONE_ROW_PX : ROW_PX}
      row={(index) => row(logs[index])}
      header={header}
      selected={line ? logs.findIndex((log) => log.position === line) : -1}
      selectedKey={line}
      onSelect={(index) => select(logs[index]?.position ?? null)}
      {...list}
    />
  );
}

/** A link may name a line that is not among those loaded. */
function useChosenLine(logs: readonly Log[] | undefined) {
  const position = param('line');
  const isIt = (log: Log) => log.position === position;
  const listed = position ? logs?.find(isIt) : undefined;
  const fetched = useApi(position && logs && !listed ? 'logs/context' : null, { position, limit: 1 });
  return listed ?? fetched.data?.logs.find(isIt);
}

function WithInspector({ logs, children }: { logs?: readonly Log[]; children: ComponentChildren }) {
  const log = useChosenLine(logs);
  const onFilter = (term: string) => setParams({ q: withTerm(param('q'), term), line: null });
  const actions = log && (
    <>
      {log.trace_id && (
        <LinkButton small icon="traces" href={traceHref(log.trace_id, log.span_id)}>
          Open its trace
        </LinkButton>
      )}
      <LinkButton small icon="logs" href={hrefWith({ around: 'service' })}>
        Lines around
      </LinkButton>
    </>
  );
  return (
    <>
      <div class="card split-main">{children}</div>
      {log && (
        <LogInspector
          log={log}
          filtering={{ onFilter, more: columnButton }}
          actions={actions}
          onClose={() => select(null)}
        />
      )}
      {log && param('around') && <ContextDialog log={log} />}
    </>
  );
}

export function FoundLines() {
  const params = { ...rangeParams(), q: param('q'), include: 'position', limit: PAGE_LINES };
  const list = useFeed('logs', 'logs', params) as Paged<Log>; // `include` gives each its position.
  useExported(list.state === 'ready' && !list.stale ? list.data : undefined, list.cursor);
  const footer = list.more ? <More of={list} /> : <p class="log-end">No older lines in this range</p>;
  return (
    <WithInspector logs={list.data}>
      <Newer onClick={list.showNewer}>Newer lines</Newer>
      <View of={list} height={260} empty={(logs) => logs.length === 0 && <NothingFound things="logs" />}>
        {(logs) => (
          <Rows
            key={JSON.stringify(params)}
            logs={logs}
            footer={footer}
            onNearEnd={list.moreError ? undefined : list.more}
          />
        )}
      </View>
    </WithInspector>
  );
}

/** The list holds still for a reader who has scrolled down or opened a line. */
export function LiveLines() {
  const [isScrolled, setScrolled] = useState(false);
  const { logs, waiting, error } = useTail(param('q'), isScrolled || param('line') !== '');
  useExported(logs);
  if (!logs && isScrolled) setScrolled(false);
  return (
    <WithInspector logs={logs}>
      {logs && error && (
        <Notice tone="warn">
          The tail {error.mayPass ? 'is trying again' : 'has stopped'}: {error.message}
        </Notice>
      )}
      {!logs && (error ? <Failed error={error} height={260} /> : <Loading height={260} />)}
      {logs?.length === 0 && <Empty icon="logs" title="Waiting for lines" height={260} />}
      {waiting > 0 && <Newer onClick={() => select(null)}>{plural(waiting, 'new line')}</Newer>}
      {logs && logs.length > 0 && <Rows logs={logs} onScroll={(top) => setScrolled(top > 0)} />}
    </WithInspector>
  );
}
