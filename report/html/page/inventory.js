// The endpoints' identity, versions and settings.
/* global el, table, facts, whole, counted, listed, factAt */
/* exported inventorySection */
'use strict';

const MOST_IN_FULL = 144, FIRST_ROWS = 40;
const FACT_TITLES = new Map(Object.entries({
    links_active: 'Active links', link_gb_per_s: 'GB/s a link',
    errors: 'Errors that rose', counters: 'Counters that rose', afterwards: 'Changed in the run',
}));
const FACT_WORDS = new Map(['UUID', 'PCI', 'PCIe', 'NIC', 'ECC', 'CPUs', 'RDMA', 'SM', 'MHz', 'MTU']
    .map(word => [word.toLowerCase(), word]));

function factTitle(key) {
    return FACT_TITLES.get(key) ||
        key.split('_').map(word => FACT_WORDS.get(word) || word).join(' ')
            .replace(/^./, first => first.toUpperCase());
}

// The value that over half of the endpoints have, if any. Its exceptions are worth a look.
function usualValue({values, of}) {
    const counts = values.map(() => 0);
    of.forEach(index => counts[index]++);
    return values[counts.findIndex(count => 2 * count > of.length)];
}

function inventorySection({inventory, verdict}, endpoints) {
    const columns = Object.entries(inventory.columns).filter(([key, column]) =>
        key !== 'hostname' ||
        endpoints.order.some(id => factAt(column, id) !== endpoints.host(id)));
    const varying = columns.filter(([, column]) => column.of)
        .map(([key, column]) => ({key, column, usual: usualValue(column)}));
    const isOdd = ({column, usual}, id) => usual !== undefined && factAt(column, id) !== usual;
    const blamed = new Set((verdict.findings || []).filter(({severity}) => severity === 'fault')
        .flatMap(({parts = []}) => parts.map(part => part.id)));
    const isWhole = endpoints.count <= MOST_IN_FULL;
    // Where not all rows fit, those that matter come first.
    const ids = isWhole ? endpoints.order : [...new Set([...blamed,
        ...endpoints.order.filter(id => varying.some(fact => isOdd(fact, id))),
        ...endpoints.order])];
    const holds = (id, wanted) =>
        [endpoints.name(id), ...varying.map(fact => factAt(fact.column, id))]
            .some(text => text.toLowerCase().includes(wanted));
    const rowsFor = wanted => {
        const found = (wanted ? ids.filter(id => holds(id, wanted)) : ids)
            .slice(0, isWhole || wanted ? MOST_IN_FULL : FIRST_ROWS);
        return el('div', {class: 'rows'}, table([
            ['Id', String, 'number'],
            ['Endpoint', id => el(blamed.has(id) ? 'mark' : 'span', {}, endpoints.name(id))],
            ...varying.map(fact => [factTitle(fact.key), id => isOdd(fact, id) ?
                el('mark', {}, factAt(fact.column, id) || 'none') : factAt(fact.column, id)]),
        ], found),
        found.length < endpoints.count && el('p', {class: 'small'},
            `${whole(found.length)} of ${counted(endpoints.count, 'endpoint')}.`));
    };
    const input = ({target}) =>
        section.querySelector('.rows').replaceWith(rowsFor(target.value.trim().toLowerCase()));
    const section = el('section', {class: 'inventory'}, el('h2', {}, 'Inventory'),
        el('div', {class: 'shared'}, facts(columns.filter(([, column]) => !column.of)
            .map(([key, column]) => [factTitle(key), column.values[0]]))),
        el('p', {class: 'small'}, 'What all endpoints share is above, and the rest below. Parts ',
            'that a fault names, and values that differ from most, are ',
            el('mark', {}, 'marked'), '.',
            inventory.left_out.length > 0 && ` Only in run.json: ${listed(inventory.left_out)}.`),
        el('input', {type: 'search', placeholder: 'Find a host, serial…', 'aria-label': 'Find',
            input}),
        rowsFor(''));
    return section;
}
