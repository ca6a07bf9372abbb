/* global el */
/* exported layoutsReport */
'use strict';

function layoutsReport() {
    return el('main', {});
}
