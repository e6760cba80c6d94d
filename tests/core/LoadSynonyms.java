import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.ParseException;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.core.WhitespaceAnalyzer;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.analysis.synonym.SolrSynonymParser;
import org.apache.lucene.analysis.synonym.SynonymGraphFilter;
import org.apache.lucene.analysis.synonym.SynonymMap;
import org.apache.lucene.analysis.tokenattributes.TypeAttribute;

/** Loads each file as Elasticsearch does and as Solr does, and types each rule's left side as a query. */
public class LoadSynonyms {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            for (Analyzer ofRules : List.of(new StandardAnalyzer(), new WhitespaceAnalyzer())) {
                System.out.println(outcome(Files.readString(Path.of(path)), ofRules));
            }
        }
    }

    static String outcome(String rules, Analyzer ofRules) throws Exception {
        SolrSynonymParser parser = new SolrSynonymParser(true, true, ofRules);
        try {
            parser.parse(new StringReader(rules));
        } catch (ParseException error) {
            return "refused";
        }
        SynonymMap map = parser.build();
        Analyzer ofQueries = new StandardAnalyzer();
        String idle = "";
        for (String rule : rules.lines().filter(line -> !line.startsWith("#")).collect(Collectors.toList())) {
            String query = rule.split(" => ")[0].replace("\\", "");
            try (TokenStream tokens = new SynonymGraphFilter(ofQueries.tokenStream("", query), map, false)) {
                TypeAttribute type = tokens.addAttribute(TypeAttribute.class);
                tokens.reset();
                if (!tokens.incrementToken() || !type.type().equals("SYNONYM")) {
                    idle += " " + query;
                }
                while (tokens.incrementToken()) {}
                tokens.end();
            }
        }
        return idle.isEmpty() ? "all fire" : "idle:" + idle;
    }
}
