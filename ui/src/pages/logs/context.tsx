// The lines around a line, whatever the filter.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { get } from '../../api/client';
import { useAction, useApi } from '../../api/hooks';
import type { ReplyOf } from '../../api/routes';
import type { Log } from '../../api/types';
import { Button } from '../../components/button';
import { Segmented } from '../../components/form';
import { Dialog } from '../../components/overlay';
import { ErrorNotice, View } from '../../components/states';
import { ServiceName, Time } from '../../components/text';
import { allOf, resourceKey, term } from '../../lib/filter';
import { own } from '../../lib/keys';
import { bodyText, valueText } from '../../lib/records';
import { param, setParams } from '../../lib/router';
import { nanosToMs } from '../../lib/time';
import { Level, rowText } from './parts';

const LINES_EACH_WAY = 25;
/** What tells one process of a service from another, the surest first. */
const INSTANCE_KEYS = ['service.instance.id', 'k8s.pod.name', 'container.id', 'host.name'];

export type ContextReply = ReplyOf<'logs/context'>;

function scopesOf(log: Log) {
  const service = term('service', log.service);
  const key = INSTANCE_KEYS.find((each) => typeof own(log.resource, each) === 'string');
  const instance = key
    ? [
        {
          name: 'instance',
          title: 'This instance',
          q: allOf(service, term(resourceKey(key), valueText(log.resource[key]))),
        },
      ]
    : [];
  return [
    { name: 'service', title: 'This service', q: service },
    ...instance,
    { name: 'all', title: 'Everything', q: '' },
  ];
}

function Lines({ first, position, q }: { first: ContextReply; position: string; q: string }) {
  const [shown, setShown] = useState(first);
  const centre = useRef<HTMLLIElement>(null);
  useLayoutEffect(() => {
    // The dialog opens after its children have been laid out.
    queueMicrotask(() => centre.current?.scrollIntoView({ block: 'center' }));
  }, []);

  const extend = useAction(async (signal, isNewer: boolean) => {
    const edge = shown.logs.at(isNewer ? 0 : -1)?.position ?? position;
    const { logs, more_newer, more_older } = await get(
      'logs/context',
      { position: edge, q, limit: 2 * LINES_EACH_WAY },
      signal,
    );
    if (isNewer)
      setShown({ ...shown, more_newer, logs: [...logs.filter((log) => log.position > edge), ...shown.logs] });
    else setShown({ ...shown, more_older, logs: [...shown.logs, ...logs.filter((log) => log.position < edge)] });
  });
  return (
    <div class="log-context">
      {shown.more_newer && (
        <Button small icon="up" onClick={() => extend.run(true)}>
          Newer
        </Button>
      )}
      <ol>
        {shown.logs.map((log) => (
          <li
            key={log.position}
            ref={log.position === position ? centre : undefined}
            aria-current={log.position === position}
          >
            <span class="muted">
              <Time time={nanosToMs(log.time_unix_nano)} precision="milliseconds" />
            </span>
            <Level log={log} />
            {!q && <ServiceName name={log.service} resource={log.resource} />}
            <span class="mono">{rowText(bodyText(log))}</span>
          </li>
        ))}
      </ol>
      {shown.more_older && (
        <Button small icon="down" onClick={() => extend.run(false)}>
          Older
        </Button>
      )}
      <ErrorNotice error={extend.error} />
    </div>
  );
}

function Around({ position, q }: { position: string; q: string }) {
  const context = useApi('logs/context', { position, q, limit: LINES_EACH_WAY });
  return (
    <View of={context} height={300}>
      {(reply) => <Lines first={reply} position={position} q={q} />}
    </View>
  );
}

/** The `around` parameter names the scope. */
export function ContextDialog({ log }: { log: Log }) {
  const scopes = scopesOf(log);
  const { name = '', q = '' } = scopes.find((scope) => scope.name === param('around')) ?? scopes[0] ?? {};
  return (
    <Dialog title="Lines around this one" wide onClose={() => setParams({ around: null })}>
      <Segmented
        label="Lines from"
        value={name}
        options={scopes.map((scope) => [scope.name, scope.title] as const)}
        onChange={(around) => setParams({ around }, { replace: true })}
      />
      <Around key={q} position={log.position} q={q} />
    </Dialog>
  );
}
