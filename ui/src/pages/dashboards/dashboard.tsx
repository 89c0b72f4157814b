// One saved dashboard. Each change is saved at once.
import './dashboards.css';
import { useState } from 'preact/hooks';
import { send } from '../../api/client';
import { useAction, useApi } from '../../api/hooks';
import { may } from '../../api/session';
import { Button } from '../../components/button';
import { Card, Page } from '../../components/layout';
import { Confirm, Menu } from '../../components/overlay';
import { Empty, ErrorNotice, View } from '../../components/states';
import { download } from '../../lib/download';
import { href, navigate } from '../../lib/router';
import type { PageProps } from '..';
import { exploreHref, type Panel, PanelChart, useMetrics } from '../metrics/panel';
import { addPanels, editNames, editPanel, movePanel, type Names, type Placed, removePanel } from './changes';
import { NameDialog, PanelDialog, USUAL_WIDTH } from './dialogs';
import { type Change, changeDashboard, type Dashboard, definitionOf, routeOf } from './saved';

/** A dialog holds what it was opened on, since a refresh may change the dashboard under it. */
type Open =
  | { dialog: 'add' | 'delete' }
  | { dialog: 'rename'; changeTo: (names: Names) => Change }
  | { dialog: 'edit'; panel: Panel; changeTo: (panel: Panel) => Change }
  | { dialog: 'remove'; placed: Placed };

function exportFile(dashboard: Dashboard) {
  const name =
    dashboard.name
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '-')
      .replace(/^-|-$/g, '') || 'dashboard';
  download(`${name}.json`, 'application/json', [`${JSON.stringify(definitionOf(dashboard), null, 2)}\n`]);
}

function Editor({ dashboard, save }: { dashboard: Dashboard; save: (change: Change) => Promise<void> }) {
  const { id, name, description, panels } = dashboard;
  const known = useMetrics();
  const metrics = known.data?.metrics ?? [];
  const [open, setOpen] = useState<Open>();
  const close = () => setOpen(undefined);
  const move = useAction((_signal, placed: Placed, by: -1 | 1) => save(movePanel(placed, by)));
  const mayEdit = may('editor');
  const addPanel = mayEdit && (
    <Button icon="plus" onClick={() => setOpen({ dialog: 'add' })}>
      Add a panel
    </Button>
  );

  const menu = (
    <Menu
      label="Dashboard menu"
      items={[
        mayEdit && {
          text: 'Rename',
          icon: 'edit',
          run: () => setOpen({ dialog: 'rename', changeTo: editNames(dashboard) }),
        },
        { text: 'Export as JSON', icon: 'download', run: () => exportFile(dashboard) },
        mayEdit && { text: 'Delete', icon: 'trash', run: () => setOpen({ dialog: 'delete' }) },
      ]}
    />
  );
  const panelMenu = (panel: Panel, index: number) => (
    <Menu
      label="Panel menu"
      items={[
        mayEdit && {
          text: 'Edit',
          icon: 'edit',
          run: () => setOpen({ dialog: 'edit', panel, changeTo: editPanel({ panel, index }) }),
        },
        { text: 'Explore', icon: 'search', run: () => navigate(exploreHref(panel)) },
        mayEdit && index > 0 && { text: 'Move earlier', icon: 'left', run: () => move.run({ panel, index }, -1) },
        mayEdit &&
          index < panels.length - 1 && { text: 'Move later', icon: 'right', run: () => move.run({ panel, index }, 1) },
        mayEdit && {
          text: 'Remove',
          icon: 'trash',
          run: () => setOpen({ dialog: 'remove', placed: { panel, index } }),
        },
      ]}
    />
  );
  return (
    <Page
      title={name}
      parent={{ title: 'Dashboards', href: href('/dashboards') }}
      timed
      actions={
        <>
          {addPanel}
          {menu}
        </>
      }
    >
      {description && <p class="muted">{description}</p>}
      <ErrorNotice error={move.error} />
      <View
        of={known}
        height={320}
        empty={() => panels.length === 0 && <Empty icon="dashboards" title="No panels yet" height={320} />}
      >
        {() => (
          <div class="dashboard">
            {panels.map((panel, index) => (
              <div key={index} style={{ '--width': panel.width ?? USUAL_WIDTH }}>
                <Card title={panel.title || panel.metric} flush actions={panelMenu(panel, index)}>
                  <PanelChart panel={panel} metrics={metrics} />
                </Card>
              </div>
            ))}
          </div>
        )}
      </View>
      {open?.dialog === 'rename' && (
        <NameDialog
          title="Rename the dashboard"
          initial={dashboard}
          onSave={(names) => save(open.changeTo(names))}
          onClose={close}
        />
      )}
      {open?.dialog === 'delete' && (
        <Confirm
          title={`Delete ${name}?`}
          verb="Delete"
          action={() => send('DELETE', routeOf(id)).then(() => navigate(href('/dashboards'), { replace: true }))}
          onClose={close}
        >
          The dashboard goes for everyone. Its metrics stay.
        </Confirm>
      )}
      {open?.dialog === 'add' && (
        <PanelDialog
          title="Add a panel"
          initial={{ metric: '' }}
          metrics={metrics}
          onSave={(panel) => save(addPanels([panel]))}
          onClose={close}
        />
      )}
      {open?.dialog === 'edit' && (
        <PanelDialog
          title="Edit the panel"
          initial={open.panel}
          metrics={metrics}
          onSave={(panel) => save(open.changeTo(panel))}
          onClose={close}
        />
      )}
      {open?.dialog === 'remove' && (
        <Confirm title="Remove this panel?" verb="Remove" action={() => save(removePanel(open.placed))} onClose={close}>
          Its metric stays.
        </Confirm>
      )}
    </Page>
  );
}

export function DashboardPage({ args: { id = '' } }: PageProps) {
  const stored = useApi(routeOf(id));
  const save = async (change: Change) => {
    try {
      stored.replace(await changeDashboard(id, change));
    } catch (cause) {
      // Shows what the change did not fit.
      stored.reload();
      throw cause;
    }
  };
  if (stored.data) return <Editor dashboard={stored.data} save={save} />;
  return (
    <Page title="Dashboard" parent={{ title: 'Dashboards', href: href('/dashboards') }}>
      <View of={stored} height={320}>
        {() => null}
      </View>
    </Page>
  );
}
