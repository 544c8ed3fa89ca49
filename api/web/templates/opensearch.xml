<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ name[:16] }}</ShortName>
  <Description>Search with {{ name }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image width="16" height="16" type="image/svg+xml">{{ base }}/static/icon.svg</Image>
  <Url type="text/html" method="get" template="{{ base }}/?q={searchTerms}"/>
  <Url type="application/x-suggestions+json" method="get" template="{{ base }}/opensearch/suggest?q={searchTerms}"/>
  <Url type="application/opensearchdescription+xml" rel="self" template="{{ base }}/opensearch.xml"/>
</OpenSearchDescription>
