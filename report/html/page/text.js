// Elements and wording. Text reaches the page only as text nodes, never as markup.
/* exported plain, el, svg, table, facts, figure, percent, whole, counted, size, listed, dated,
   signed, pathName */
'use strict';

// Characters that would break or reorder a line are spelled out.
function plain(text) {
    return String(text).replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, character => {
        const code = character.charCodeAt(0);
        return (code < 256 ? '\\x' : '\\u') + code.toString(16).padStart(2, '0');
    });
}

// Children may be nested in arrays. Those that are null, undefined or false are left out.
function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === 'function')
            node.addEventListener(name, value);
        else if (value !== undefined)
            node.setAttribute(name, value);
    }
    for (const child of children.flat(Infinity))
        if (child || child === 0)
            node.append(child instanceof Node ? child : plain(child));
    return node;
}

function el(tag, attributes, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
    return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

// A column is [title, what a row shows in it, a class]. One that is empty throughout is left out.
function table(columns, rows) {
    const filled = columns
        .map(([title, show, kind]) => ({title, kind, shown: rows.map(show)}))
        .filter(column => column.shown.some(Boolean));
    return rows.length > 0 && el('div', {class: 'table'}, el('table', {},
        el('thead', {}, el('tr', {},
            filled.map(({title, kind}) => el('th', {class: kind}, title)))),
        el('tbody', {}, rows.map((_, row) => el('tr', {},
            filled.map(({kind, shown}) => el('td', {class: kind}, shown[row])))))));
}

// Of [title, value] pairs, those that have a value.
function facts(pairs) {
    return el('dl', {}, pairs.filter(([, value]) => value).map(
        ([title, value]) => [el('dt', {}, title), el('dd', {}, value)]));
}

function figure(value, digits = 4) {
    if (!Number.isFinite(value))
        return '';
    return Math.abs(value) >= 10 ** (digits - 1) ? value.toFixed(0) : value.toPrecision(digits);
}

function percent(share) {
    const hundredths = Math.abs(100 * share);
    return `${hundredths.toFixed(hundredths < 99.95 ? 1 : 0)}%`;
}

function signed(share) {
    const sign = Math.abs(share) < 0.0005 ? '' : share < 0 ? '−' : '+';
    return Number.isFinite(share) ? sign + percent(share) : '';
}

function whole(count) {
    return count.toLocaleString('en-US');
}

function counted(count, noun) {
    return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function size(bytes) {
    const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
    const power = Math.min(Math.floor(Math.log2(bytes) / 10), units.length - 1);
    return bytes >= 1 ? `${Number((bytes / 1024 ** power).toPrecision(4))} ${units[power]}` : '';
}

function listed(names = [], most = 64) {
    const rest = names.length - most;
    return names.slice(0, most).join(', ') + (rest > 0 ? ` and ${whole(rest)} more` : '');
}

function dated(time) {
    return typeof time === 'string' ? time.replace(/T(\d\d:\d\d):\d\dZ$/, ' $1 UTC') : '';
}

function pathName(transport = '', path = '') {
    return transport === path ? path : `${transport} ${path}`.trim();
}
