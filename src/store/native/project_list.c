#include "store/native/project_list.h"

#include <stdlib.h>

struct project_list {
    const engine_config *config;
    const store_lock *lock;
    buffer in_force, proposed;
    bool has_proposal, is_known;
};

project_list *project_list_create(const engine_config *config, const store_lock *lock) {
    project_list *p = malloc(sizeof *p);
    if (p) *p = (project_list){.config = config, .lock = lock};
    return p;
}

void project_list_destroy(project_list *p) {
    if (!p) return;
    buffer_free(&p->in_force);
    buffer_free(&p->proposed);
    free(p);
}

void project_list_propose(project_list *p, buffer *list) {
    assert(store_lock_is_held(p->lock));
    SWAP(p->proposed, *list);
    p->has_proposal = true;
    p->is_known = true;
}

bool project_list_is_known(const project_list *p) {
    assert(store_lock_is_held(p->lock));
    return p->is_known;
}

bool project_list_adopt(project_list *p) {
    assert(store_lock_may_change(p->lock));
    if (!p->has_proposal) return false;
    SWAP(p->in_force, p->proposed);
    buffer_free(&p->proposed);
    p->has_proposal = false;
    return true;
}

const buffer *project_list_in_force(const project_list *p) {
    assert(store_lock_may_read(p->lock));
    return &p->in_force;
}

retention_rule project_list_rule_of(const project_list *p, const segment *listed) {
    return retention_rule_for(p->config, project_list_in_force(p), listed->facts.project, listed->signal);
}
