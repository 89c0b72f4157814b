import { useState } from 'preact/hooks';
import { useAction, useApi } from '../../api/hooks';
import { Button } from '../../components/button';
import { Field, Form, FormActions, Input, Select } from '../../components/form';
import { Dialog } from '../../components/overlay';
import { View } from '../../components/states';
import { navigate } from '../../lib/router';
import type { Panel } from '../metrics/panel';
import { addPanels } from './changes';
import { changeDashboard, createDashboard, dashboardHref } from './saved';

/** Puts panels on a saved dashboard or a new one, and goes there. */
export function AddToDashboard({
  panels,
  name: suggested = '',
  onClose,
}: {
  panels: Panel[];
  name?: string;
  onClose: () => void;
}) {
  const list = useApi('dashboards');
  const [id, setId] = useState('');
  const [name, setName] = useState(suggested);
  const add = useAction(async () => {
    const saved = await (id ? changeDashboard(id, addPanels(panels)) : createDashboard({ version: 1, name, panels }));
    navigate(dashboardHref(saved.id));
  });
  return (
    <Dialog title="Add to a dashboard" onClose={onClose}>
      <View of={list}>
        {({ dashboards }) => (
          <Form onSubmit={add.run} error={add.error}>
            {dashboards.length > 0 && (
              <Field label="Dashboard">
                <Select
                  value={id}
                  onChange={setId}
                  options={[['', 'A new dashboard'], ...dashboards.map((each) => [each.id, each.name] as const)]}
                />
              </Field>
            )}
            {!id && (
              <Field label="Name of the new dashboard" member="name">
                <Input value={name} onChange={setName} required />
              </Field>
            )}
            <FormActions>
              <Button onClick={onClose}>Cancel</Button>
              <Button type="submit" variant="primary" pending={add.pending}>
                Add
              </Button>
            </FormActions>
          </Form>
        )}
      </View>
    </Dialog>
  );
}
